package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorization "k8s.io/api/authorization/v1"
	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// prepare looks up what a pod needs. It is written from Kubernetes' types, and
// shares nothing with hookorder's own table of references.
func (k *Kubelet) prepare(ctx context.Context, pod *core.Pod) (Run, error) {
	api := k.cluster.Client.CoreV1()
	run := Run{Namespace: pod.Namespace, Owner: pod.Name, Env: map[string]string{}}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		run.Owner = owner.Name
	}
	l := lookup{ctx: ctx, api: api, namespace: pod.Namespace}
	for _, pull := range pod.Spec.ImagePullSecrets {
		l.secret(pull.Name, new(!strings.Contains(pod.Spec.Containers[0].Image, "/")))
	}
	for _, volume := range pod.Spec.Volumes {
		l.volume(volume)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		l.environment(container, run.Env)
	}
	l.require(k.awaitedJobs(pod), nil)
	var err error
	if run.Account, err = api.ServiceAccounts(pod.Namespace).Get(ctx, pod.Spec.ServiceAccountName, metav1.GetOptions{}); err != nil || l.err != nil {
		return run, errors.Join(err, l.err)
	}
	review := &authorization.SelfSubjectRulesReview{Spec: authorization.SelfSubjectRulesReviewSpec{Namespace: pod.Namespace}}
	review, err = k.cluster.As(pod.Namespace, run.Account.Name).AuthorizationV1().SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
	run.rules = review.Status.ResourceRules
	return run, err
}

// awaitedJobs plays an init container that names job/NAME: it ends once that Job has run.
func (k *Kubelet) awaitedJobs(pod *core.Pod) error {
	for _, container := range pod.Spec.InitContainers {
		for _, word := range slices.Concat(container.Command, container.Args) {
			if job, ok := strings.CutPrefix(word, "job/"); ok && len(k.Runs(pod.Namespace, job)) == 0 {
				return errors.New("an init container waits for " + word)
			}
		}
	}
	return nil
}

// A lookup reads a pod's Secrets and ConfigMaps, and collects what is missing.
type lookup struct {
	ctx       context.Context
	api       client.CoreV1Interface
	namespace string
	err       error
}

func (l *lookup) require(err error, optional *bool) {
	if optional == nil || !*optional {
		l.err = errors.Join(l.err, err)
	}
}

func (l *lookup) secret(name string, optional *bool) map[string]string {
	secret, err := l.api.Secrets(l.namespace).Get(l.ctx, name, metav1.GetOptions{})
	l.require(err, optional)
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

func (l *lookup) configMap(name string, optional *bool) map[string]string {
	configMap, err := l.api.ConfigMaps(l.namespace).Get(l.ctx, name, metav1.GetOptions{})
	l.require(err, optional)
	return configMap.Data
}

func (l *lookup) key(data map[string]string, key string, optional *bool) string {
	if _, ok := data[key]; !ok {
		l.require(fmt.Errorf("no key %q", key), optional)
	}
	return data[key]
}

func (l *lookup) volume(v core.Volume) {
	switch {
	case v.Secret != nil:
		l.secret(v.Secret.SecretName, v.Secret.Optional)
	case v.ConfigMap != nil:
		l.configMap(v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.PersistentVolumeClaim != nil:
		_, err := l.api.PersistentVolumeClaims(l.namespace).Get(l.ctx, v.PersistentVolumeClaim.ClaimName, metav1.GetOptions{})
		l.require(err, nil)
	}
}

func (l *lookup) environment(container core.Container, env map[string]string) {
	for _, from := range container.EnvFrom {
		if ref := from.SecretRef; ref != nil {
			maps.Copy(env, l.secret(ref.Name, ref.Optional))
		}
		if ref := from.ConfigMapRef; ref != nil {
			maps.Copy(env, l.configMap(ref.Name, ref.Optional))
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			continue
		}
		if ref := variable.ValueFrom.SecretKeyRef; ref != nil {
			env[variable.Name] = l.key(l.secret(ref.Name, ref.Optional), ref.Key, ref.Optional)
		}
		if ref := variable.ValueFrom.ConfigMapKeyRef; ref != nil {
			env[variable.Name] = l.key(l.configMap(ref.Name, ref.Optional), ref.Key, ref.Optional)
		}
	}
}

package model

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/test/fakeapi"
)

// A cluster is an API server with controllers and a kubelet, and the truth about its objects.
type cluster struct {
	*fakeapi.Server
	// applied has what Helm last wrote to each object as one of the release's, and in which step it first did.
	applied map[types.UID]application
	// read has the Secrets that a hook has read which then succeeded.
	read map[types.UID]bool
	// edited has the objects that the user has written, and Helm has not since.
	edited map[types.UID]bool
	step   int
	// hasBeenDeployed is set from a release's first success until it has no record.
	hasBeenDeployed bool
}

type application struct {
	object *kube.Object
	step   int
}

func newCluster() *cluster {
	return &cluster{
		Server:  fakeapi.New("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}"),
		applied: map[types.UID]application{}, read: map[types.UID]bool{}, edited: map[types.UID]bool{},
	}
}

func (c *cluster) clone() *cluster {
	return &cluster{c.Clone(), maps.Clone(c.applied), maps.Clone(c.read), maps.Clone(c.edited), c.step, c.hasBeenDeployed}
}

// setPassword is the user's write of Secret/rel-creds.
func (c *cluster) setPassword(password string) {
	secret := c.Edit("Secret/rel-creds", "password", base64.StdEncoding.EncodeToString([]byte(password)))
	c.edited[secret.GetUID()] = true
	c.settle()
}

func nameOf(o *kube.Object) string { return o.GetKind() + "/" + o.GetName() }

// Objects returns the names of all but what Helm, hookorder and the controllers keep for themselves.
func (c *cluster) Objects() []string {
	var names []string
	for _, o := range c.All("") {
		if strings.HasPrefix(o.GetName(), "rel-") && o.GetKind() != "Pod" && o.GetKind() != "ReplicaSet" {
			names = append(names, nameOf(o))
		}
	}
	return names
}

// needs returns what a pod names, and whether it can start without each.
func needs(spec core.PodSpec) map[string]bool {
	named := map[string]bool{}
	if spec.ServiceAccountName != "" {
		named["ServiceAccount/"+spec.ServiceAccountName] = false
	}
	for _, pull := range spec.ImagePullSecrets {
		named["Secret/"+pull.Name] = true
	}
	for _, variable := range spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil {
			named["Secret/"+from.SecretKeyRef.Name] = from.SecretKeyRef.Optional != nil && *from.SecretKeyRef.Optional
		}
	}
	return named
}

// settle gives each Service its address and each workload and Job its pod, and starts those that can.
func (c *cluster) settle() {
	for _, service := range c.All("Service") {
		if service = service.DeepCopy(); kube.Text(service, "spec", "clusterIP") == "" {
			_ = unstructured.SetNestedField(service.Object, "10.0.0.1", "spec", "clusterIP")
			c.Put(service)
		}
	}
	for _, owner := range slices.Concat(c.All("Deployment"), c.All("StatefulSet"), c.All("Job")) {
		template, _, _ := unstructured.NestedMap(owner.Object, "spec", "template")
		pod := kube.As[core.Pod](&kube.Object{Object: template})
		text, _ := json.Marshal(pod.Spec)
		pod.TypeMeta, pod.Name = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, podOf(owner)
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
		pod.Annotations = map[string]string{"spec": string(text)}
		c.provideClaims(owner)
		if orphan := c.Get("Pod/" + pod.Name); orphan != nil && !metav1.IsControlledBy(orphan, owner) {
			orphan.SetOwnerReferences(pod.OwnerReferences)
			c.Put(orphan)
			c.start(pod, owner.DeepCopy())
		}
		if old := c.Get("Pod/" + pod.Name); old != nil && old.GetAnnotations()["spec"] != string(text) {
			c.Remove("Pod/" + pod.Name)
		} else if old != nil && kube.Text(old, "status", "phase") != string(core.PodPending) {
			continue
		}
		c.start(pod, owner.DeepCopy())
	}
}

// podOf names the pod of a workload or Job. A StatefulSet adopts one that is there.
func podOf(owner *kube.Object) string {
	if owner.GetKind() == "StatefulSet" {
		return owner.GetName() + "-0"
	}
	return owner.GetName() + "-" + string(owner.GetUID())
}

// provideClaims gives a StatefulSet's pod its claims, which go with that set as under `whenDeleted: Delete`.
func (c *cluster) provideClaims(owner *kube.Object) {
	for _, template := range kube.As[apps.StatefulSet](owner).Spec.VolumeClaimTemplates {
		ref := kube.Claim.Named(fakeapi.Namespace, template.Name+"-"+podOf(owner))
		claim := c.Get(ref.String())
		if claim == nil {
			claim = ref.New()
			claim.Object["spec"], _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&template.Spec)
		}
		if !metav1.IsControlledBy(claim, owner) {
			claim.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
			c.Put(claim)
		}
	}
}

func (c *cluster) start(pod *core.Pod, owner *kube.Object) {
	image := pod.Spec.Containers[0].Image
	pod.Status.Phase = core.PodPending
	blocked := image == "hang"
	for name, optional := range needs(pod.Spec) {
		blocked = blocked || !optional && c.Get(name) == nil
	}
	switch {
	case blocked:
	case owner.GetKind() != "Job":
		pod.Status.Phase, pod.Status.ContainerStatuses = core.PodRunning, []core.ContainerStatus{{Ready: true, State: core.ContainerState{Running: &core.ContainerStateRunning{}}}}
	case image == "fail":
		pod.Status.Phase = core.PodFailed
	default:
		pod.Status.Phase = core.PodSucceeded
		if secret := c.Get("Secret/rel-creds"); secret != nil {
			_, reads := needs(pod.Spec)["Secret/rel-creds"]
			c.read[secret.GetUID()] = c.read[secret.GetUID()] || reads
		}
	}
	if owner.GetKind() == "Job" {
		pod.Labels = map[string]string{"job": string(owner.GetUID())}
		_ = unstructured.SetNestedStringMap(owner.Object, pod.Labels, "spec", "selector", "matchLabels")
	}
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	c.Put(&kube.Object{Object: fields})
	owner.Object["status"] = fakeapi.Parse("{apiVersion: v1, kind: Status, status: " + map[core.PodPhase]string{
		core.PodPending:   "{replicas: 1}",
		core.PodRunning:   `{replicas: 1, readyReplicas: 1, currentReplicas: 1, updatedReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: "True"}]}`,
		core.PodFailed:    `{failed: 1, conditions: [{type: Failed, status: "True"}]}`,
		core.PodSucceeded: `{succeeded: 1, conditions: [{type: Complete, status: "True"}]}`,
	}[pod.Status.Phase] + "}")[0].Object["status"]
	if owner.GetKind() == "StatefulSet" { // the API server's default
		_ = unstructured.SetNestedField(owner.Object, "RollingUpdate", "spec", "updateStrategy", "type")
	}
	c.Put(owner)
	if owner.GetKind() == "Deployment" {
		set := kube.ReplicaSet.Named(fakeapi.Namespace, pod.Name).New()
		set.SetLabels(pod.Labels)
		set.SetOwnerReferences(pod.OwnerReferences)
		set.Object["status"] = owner.Object["status"]
		c.Put(set)
	}
}

// phase returns that of the pod of a workload or Job.
func (c *cluster) phase(owner string) core.PodPhase {
	o := c.Get(owner)
	return core.PodPhase(kube.Text(c.Get("Pod/"+podOf(o)), "status", "phase"))
}

// tick lets so much time pass that Helm's clock shows it, and Kubernetes' may not.
func tick() { time.Sleep(30 * time.Millisecond) }

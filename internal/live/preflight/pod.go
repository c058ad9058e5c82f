package preflight

import (
	"cmp"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	apps "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
)

// Only a Pod shows what PodSecurity and the quotas say. A controller creates the real one, later and as another user, so a no is a warning.

// templatePaths tell where a kind has its pod template. A Pod is its own.
var templatePaths = map[kube.Kind][]string{
	kube.Pod:         {},
	kube.Job:         {"spec", "template"},
	kube.CronJob:     {"spec", "jobTemplate", "spec", "template"},
	kube.DaemonSet:   {"spec", "template"},
	kube.Deployment:  {"spec", "template"},
	kube.ReplicaSet:  {"spec", "template"},
	kube.StatefulSet: {"spec", "template"},
}

// templateOf returns the pod template of an object, or nil. The object may be nil.
func templateOf(o *kube.Object) *kube.Object {
	if o == nil {
		return nil
	}
	path, hasPods := templatePaths[kube.RefOf(o).Type]
	fields, isThere, _ := unstructured.NestedMap(o.Object, path...)
	if !hasPods || !isThere {
		return nil
	}
	return &kube.Object{Object: map[string]any{"metadata": fields["metadata"], "spec": fields["spec"]}}
}

// next returns the object as the step leaves it, as far as that is known. It may be nil.
func (s *step) next() *kube.Object {
	if s.live == nil {
		return cmp.Or(s.after, s.wanted)
	}
	return s.after
}

// startsPods reports whether the step brings a new pod template, of which some pod is wanted.
func (s *step) startsPods() bool {
	template := templateOf(s.next())
	if template == nil || (s.live != nil && s.ref.Type == kube.Pod) || reflect.DeepEqual(template, templateOf(s.live)) {
		return false
	}
	replicas, hasReplicas, _ := unstructured.NestedInt64(s.next().Object, "spec", "replicas")
	isSuspended, _, _ := unstructured.NestedBool(s.next().Object, "spec", "suspend")
	return !isSuspended && (!hasReplicas || replicas > 0)
}

func (q *inquiry) refusedPod(s *step) []check.Finding {
	// For a bare Pod, the other rules have had their say.
	if !s.startsPods() || len(s.findings) > 0 {
		return nil
	}
	pod := podOf(s)
	isAltered := false
	err := q.Cluster.Try(q.ctx, kube.Creating(pod)).Err
	for dropMissing(pod, err) {
		isAltered = true
		err = q.Cluster.Try(q.ctx, kube.Creating(pod)).Err
	}
	if err == nil {
		return nil
	}
	r, isKnown := q.readPodRefusal(s, err, isAltered)
	if !isKnown {
		s.unasked = append(s.unasked, unasked{"the pods of " + s.node.String(), q.whyUnasked(err)})
	}
	if r == nil {
		return nil
	}
	r.Finding = asWarning(r.Finding)
	return q.weigh(s, r)
}

// podOf returns a pod as the step's controller would create it.
func podOf(s *step) *kube.Object {
	pod := templateOf(s.next())
	labels, annotations := pod.GetLabels(), pod.GetAnnotations()
	pod.Object = map[string]any{"apiVersion": kube.Pod.APIVersion, "kind": kube.Pod.Kind, "spec": pod.Object["spec"]}
	pod.SetNamespace(s.ref.Namespace)
	pod.SetGenerateName(cmp.Or(s.ref.Name, "pod") + "-")
	pod.SetLabels(labels)
	pod.SetAnnotations(annotations)
	if s.ref.Type != kube.StatefulSet {
		return pod
	}
	volumes, _, _ := unstructured.NestedSlice(pod.Object, "spec", "volumes")
	for _, claim := range kube.As[apps.StatefulSet](s.next()).Spec.VolumeClaimTemplates {
		volumes = slices.DeleteFunc(volumes, func(volume any) bool {
			fields, _ := volume.(map[string]any)
			return fields["name"] == claim.Name
		})
		source := map[string]any{"claimName": claim.Name + "-" + s.ref.Name + "-0"}
		volumes = append(volumes, map[string]any{"name": claim.Name, "persistentVolumeClaim": source})
	}
	_ = unstructured.SetNestedSlice(pod.Object, volumes, "spec", "volumes")
	return pod
}

// missedFields are those that name what the server looks up at once, by its words if that is absent.
var missedFields = map[string][]string{
	"error looking up service account": {"serviceAccountName", "serviceAccount"},
	"no PriorityClass with name":       {"priorityClassName"},
	`pod rejected: RuntimeClass "`:     {"runtimeClassName"},
}

// dropMissing takes from a pod what an error says is absent, and reports whether there was any. The release may bring it.
func dropMissing(pod *kube.Object, err error) (hasDropped bool) {
	for words, fields := range missedFields {
		for _, field := range fields {
			if err != nil && strings.Contains(err.Error(), words) && kube.Text(pod, "spec", field) != "" {
				unstructured.RemoveNestedField(pod.Object, "spec", field)
				hasDropped = true
			}
		}
	}
	return hasDropped
}

// readPodRefusal is as one of the [readers], for a pod. Of an altered one, only what has nothing to do with its account counts.
func (q *inquiry) readPodRefusal(s *step, err error, isAltered bool) (r *refusal, isKnown bool) {
	status, isAnswer := statusOf(err)
	words := reasonForbidden(status)
	f := found(check.Denied, s.node, "would get no new pod", q.quoted(words), cure.Advice("change the pod, or what refuses it"))
	switch {
	case !isAnswer:
		return nil, false
	case lackedRight().MatchString(status.Message):
		s.unasked = append(s.unasked, unasked{"the pods of " + s.node.String(), "the installer may create no Pod"})
		return nil, true
	case strings.Contains(words, "violates PodSecurity"):
		return &refusal{Finding: f, grounds: []ground{namespaces.only(named(s.ref.Namespace))}}, true
	case strings.Contains(words, "exceeded quota") && s.makesRoom() && fitsAlone(words):
		return nil, true
	case strings.Contains(words, "exceeded quota"), strings.Contains(words, "failed quota"), strings.Contains(words, "usage per "):
		return &refusal{Finding: f, grounds: []ground{quotas, limitRanges}}, true
	case isAltered || status.Code == http.StatusNotFound || strings.Contains(words, "error looking up service account"):
		return nil, true
	case isFromWebhook(status):
		r, _ := q.readWebhook(s, status)
		return r, true
	case isFromPolicy(status):
		return &refusal{Finding: f, grounds: []ground{policies, policyBindings, mutatingWebhooks, namespaces}}, true
	case status.Reason == metav1.StatusReasonInvalid:
		invalid := q.invalid(s, status)
		invalid = withEntry(invalid, check.Entry{Heading: "would get no new pod, since that is invalid", Rows: invalid.Entry.Rows})
		return &refusal{Finding: invalid, grounds: []ground{limitRanges, mutatingWebhooks}}, true
	}
	return nil, false
}

// makesRoom reports whether an old pod goes before the new one comes. The dry run is counted on top of all that run.
func (s *step) makesRoom() bool {
	if s.ref.Type != kube.Deployment || s.live == nil {
		return !s.isAbsent
	}
	spec := kube.As[apps.Deployment](s.next()).Spec
	if spec.Strategy.RollingUpdate == nil || spec.Replicas == nil {
		return true
	}
	const roundUp = true
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(spec.Strategy.RollingUpdate.MaxUnavailable, int(*spec.Replicas), !roundUp)
	surge, _ := intstr.GetScaledValueFromIntOrPercent(spec.Strategy.RollingUpdate.MaxSurge, int(*spec.Replicas), roundUp)
	return unavailable > 0 || surge == 0
}

var quotaAmounts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`requested: (\S+), used: \S+, limited: (\S+)`) })

// fitsAlone reports whether a pod that exceeds a quota would fit if it were the only one.
func fitsAlone(words string) bool {
	match := quotaAmounts().FindStringSubmatch(words)
	if match == nil {
		return true
	}
	limits := amountsIn(match[2])
	for name, requested := range amountsIn(match[1]) {
		if requested.Cmp(limits[name]) > 0 {
			return false
		}
	}
	return true
}

// amountsIn reads a list such as pods=1,requests.memory=3Gi.
func amountsIn(list string) map[string]resource.Quantity {
	amounts := map[string]resource.Quantity{}
	for entry := range strings.SplitSeq(list, ",") {
		name, amount, _ := strings.Cut(entry, "=")
		amounts[name], _ = resource.ParseQuantity(amount)
	}
	return amounts
}

package explain

import (
	"fmt"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This file gets from an object to its pods, and tells when a Job has given up.

// lacks returns what an object's own status says is still missing, or "".
func (l *look) lacks(live *kube.Object) string {
	switch l.awaited.Type {
	case kube.Job:
		if kube.JobCondition(kube.As[batch.Job](live), batch.JobComplete, batch.JobSuccessCriteriaMet) != nil {
			return ""
		}
		return "it has not finished"
	case kube.Pod:
		pod := kube.As[core.Pod](live)
		if pod.Status.Phase == core.PodSucceeded || (!l.awaited.Ends() && kube.IsReady(pod)) {
			return ""
		}
		return "it is " + strings.ToLower(string(pod.Status.Phase))
	case kube.Service:
		if !kube.HasAddress(live) {
			return noAddress
		}
	case kube.StatefulSet: // kstatus calls one under OnDelete current, whatever its pods do
		wanted, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
		ready, _, _ := unstructured.NestedInt64(live.Object, "status", "readyReplicas")
		if isOnDelete(live) && ready < wanted {
			return fmt.Sprintf("%d of its %d pods are ready", ready, wanted)
		}
	}
	return kube.Unready(live)
}

// hasPods reports whether the awaited object is a pod, or one of Kubernetes' own controllers of pods.
func (l *look) hasPods() bool { return len(l.awaited.Node.Pods) > 0 && !l.awaited.Node.IsCustom() }

func (l *look) isLongRunning() bool { return l.awaited.Node.LongRunning() }

// currentPods returns the pods that are made from an object's present template.
func (l *look) currentPods(live *kube.Object) []*core.Pod {
	switch kind := l.awaited.Type; {
	case kind == kube.Pod:
		return []*core.Pod{kube.As[core.Pod](live)}
	case kind == kube.Job:
		return l.podsOf(live)
	case !l.hasPods() || !isObserved(live):
		return nil
	case isOnDelete(live):
		return l.podsOf(live)
	case kind != kube.Deployment:
		return slices.DeleteFunc(l.podsOf(live), func(pod *core.Pod) bool { return isOutdated(pod, live) })
	}
	if set := l.currentSet(live); set != nil {
		return l.podsOf(set)
	}
	return nil
}

// allPodsOf returns a workload's pods of every revision.
func (l *look) allPodsOf(live *kube.Object) []*core.Pod {
	if l.awaited.Type != kube.Deployment {
		return l.podsOf(live)
	}
	var pods []*core.Pod
	for _, set := range l.followed(kube.ReplicaSet, live.GetNamespace()).owned[live.GetUID()] {
		pods = append(pods, l.podsOf(set)...)
	}
	return pods
}

// isOnDelete reports whether a set leaves its pods as they are until somebody deletes them.
func isOnDelete(live *kube.Object) bool {
	return kube.Text(live, "spec", "updateStrategy", "type") == "OnDelete"
}

// beforeTheChange quiets the causes of earlier pods for as long as the installer has not come to their workload.
func (l *look) beforeTheChange(live *kube.Object, causes []Cause) []Cause {
	for i, c := range causes {
		if c.Pod != nil && l.isEarlier(c.Pod) && !l.hasChartsPods(live) {
			causes[i].Quiet = true
		}
	}
	return causes
}

// hasChartsPods reports whether a live workload's containers run what the chart says.
func (l *look) hasChartsPods(live *kube.Object) bool {
	fields := kube.Fields(live)
	for _, container := range l.awaited.Node.Get("spec", "template", "spec", "containers").Items() {
		path := "spec.template.spec.containers[" + container.Get("name").Text() + "]."
		wanted := map[string]string{"image": container.Get("image").Text()}
		for _, list := range []string{"command", "args"} {
			for i, word := range append(container.Get(list).Texts(), "") { // with nothing after the last
				wanted[fmt.Sprintf("%s[%d]", list, i)] = word
			}
		}
		for _, variable := range container.Get("env").Items() {
			wanted["env["+variable.Get("name").Text()+"].value"] = variable.Get("value").Text()
		}
		for field, value := range wanted {
			if fields[path+field] != value {
				return false
			}
		}
	}
	return true
}

// isObserved reports whether an object's controller has seen its last change. Until then, its pods are those of the revision before.
func isObserved(live *kube.Object) bool {
	observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	return observed >= live.GetGeneration()
}

// currentSet returns a Deployment's newest ReplicaSet, or nil.
func (l *look) currentSet(deployment *kube.Object) *kube.Object {
	const revision = "deployment.kubernetes.io/revision"
	for _, set := range l.followed(kube.ReplicaSet, deployment.GetNamespace()).owned[deployment.GetUID()] {
		if set.GetAnnotations()[revision] == deployment.GetAnnotations()[revision] {
			return set.Object
		}
	}
	return nil
}

// isOutdated reports whether the pod of a StatefulSet or a DaemonSet is made from an earlier template.
func isOutdated(pod *core.Pod, set *kube.Object) bool {
	label, current := "controller-revision-hash", kube.Text(set, "status", "updateRevision")
	if kube.RefOf(set).Type == kube.DaemonSet {
		label, current = "pod-template-generation", set.GetAnnotations()["deprecated.daemonset.template.generation"]
	}
	return current != "" && pod.Labels[label] != current
}

// ended marks the causes of a Job or a Pod that will not try again.
func (l *look) ended(live *kube.Object, causes []Cause) []Cause {
	if l.awaited.Type == kube.Pod && kube.Text(live, "status", "phase") == string(core.PodFailed) {
		return markFailed(causes)
	}
	if l.awaited.Type != kube.Job {
		return causes
	}
	job := kube.As[batch.Job](live)
	if failure := jobFailure(job); failure != nil {
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return c.Kind.AtWork })
		if len(causes) == 0 || failure.Reason == batch.JobReasonDeadlineExceeded {
			causes = l.stamp(jobFailed, jobFailed.InObject(l, live))
		}
		return markFailed(causes)
	}
	// Its controller is about to say so.
	failures := len(slices.DeleteFunc(l.podsOf(live), func(pod *core.Pod) bool { return pod.Status.Phase != core.PodFailed }))
	for i, c := range causes {
		if limit := job.Spec.BackoffLimit; limit != nil && (c.Kind.Crash || c.Kind == refusedContainer) {
			causes[i].Failed = failures > int(*limit) || (*limit == 0 && c.Kind.Crash)
		}
	}
	return causes
}

func jobFailure(job *batch.Job) *batch.JobCondition {
	return kube.JobCondition(job, batch.JobFailed, batch.JobFailureTarget)
}

func markFailed(causes []Cause) []Cause {
	for i := range causes {
		causes[i].Failed, causes[i].Passes = true, ByItself
	}
	return causes
}

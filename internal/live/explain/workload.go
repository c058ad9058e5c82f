package explain

import (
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
	}
	return kube.Unready(live)
}

// currentPods returns the pods that are made from an object's present template.
func (l *look) currentPods(live *kube.Object) []*core.Pod {
	switch kind := l.awaited.Type; {
	case kind == kube.Pod:
		return []*core.Pod{kube.As[core.Pod](live)}
	case kind == kube.Job:
		return l.podsOf(live)
	case len(l.awaited.Node.Pods) == 0 || l.awaited.Node.IsCustom() || !isObserved(live):
		return nil
	case kind != kube.Deployment:
		return slices.DeleteFunc(l.podsOf(live), func(pod *core.Pod) bool { return isOutdated(pod, live) })
	}
	if set := l.currentSet(live); set != nil {
		return l.podsOf(set)
	}
	return nil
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

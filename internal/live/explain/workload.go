package explain

import (
	"cmp"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This file gets from an object to its pods, or to why it has none.

func (x *examiner) object(s *subject, live *kube.Object) state {
	if s.ref.Type == kube.Job {
		return x.job(s, live)
	}
	st := state{waiting: kube.Unready(live)}
	if s.ref.Type == kube.Service && !kube.HasAddress(live) {
		st.waiting = "the load balancer has no address"
	}
	if st.ready = st.waiting == ""; st.ready {
		return st
	}
	observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	switch kind := s.ref.Type; {
	case kind == kube.Claim:
		st.causes = x.claim(live)
	case kind == kube.Service:
		st.causes = []Cause{{Reason: Address, Detail: []string{st.waiting + cmp.Or(colon(x.warning(live, "SyncLoadBalancerFailed", "AllocationFailed", "CreatingLoadBalancerFailed")),
			". Unless one is on its way, the cluster has no controller that provides one")}}}
	case s.node.IsCustom():
		st.causes = []Cause{{Reason: Unready, Detail: x.verdicts(s.node, live)}}
	case observed < live.GetGeneration(): // its pods are still those of the last revision
	case kind == kube.Deployment:
		st.causes = x.deployment(s, live)
	default:
		st.causes = x.set(s, live)
	}
	return st
}

func colon(e *core.Event) string {
	if e == nil {
		return ""
	}
	return ": " + e.Message
}

func (x *examiner) deployment(s *subject, live *kube.Object) []Cause {
	const revision = "deployment.kubernetes.io/revision"
	for _, set := range x.table(kube.ReplicaSet, live.GetNamespace()).of(live.GetUID()) {
		if set.GetAnnotations()[revision] != live.GetAnnotations()[revision] {
			continue
		}
		causes := x.ofPods(s, x.podTable(live.GetNamespace()).of(set.GetUID()))
		if failure := kube.ConditionOf(set, "ReplicaFailure"); failure.Status == "True" {
			causes = append(causes, x.refusal(s, failure.Message))
		}
		return causes
	}
	if failure := kube.ConditionOf(live, "ReplicaFailure"); failure.Status == "True" { // if ReplicaSets may not be read
		return []Cause{x.refusal(s, failure.Message)}
	}
	return nil
}

// set is for a StatefulSet, a DaemonSet or a ReplicaSet.
func (x *examiner) set(s *subject, live *kube.Object) []Cause {
	all := x.podTable(live.GetNamespace()).of(live.GetUID())
	label, current := "controller-revision-hash", kube.Text(live, "status", "updateRevision")
	if s.ref.Type == kube.DaemonSet {
		label, current = "pod-template-generation", live.GetAnnotations()["deprecated.daemonset.template.generation"]
	}
	pods := slices.DeleteFunc(slices.Clone(all), func(pod *core.Pod) bool { return current != "" && pod.Labels[label] != current })
	causes := x.ofPods(s, pods)
	if refused := x.unmade(s, live, all); len(causes) == 0 && refused != nil {
		return refused
	} else if len(causes) > 0 || s.ref.Type != kube.StatefulSet {
		return causes
	}
	// A StatefulSet does not replace a pod that has never been ready, not even with one that would be.
	old := slices.DeleteFunc(all, func(pod *core.Pod) bool { return slices.Contains(pods, pod) })
	causes = x.ofPods(s, old)
	for i := range causes {
		causes[i].outlook = mayPass
		causes[i].Detail = append(causes[i].Detail, "That pod is of an earlier revision. The StatefulSet replaces it only once it is ready, or you delete it.")
	}
	return causes
}

// unmade returns why a controller cannot create its next pod, unless it has made one since.
func (x *examiner) unmade(s *subject, live *kube.Object, pods []*core.Pod) []Cause {
	e := x.warning(live, "FailedCreate")
	if e == nil || lastSeen(e).Before(x.since()) || slices.ContainsFunc(pods, func(pod *core.Pod) bool { return !pod.CreationTimestamp.Time.Before(lastSeen(e)) }) {
		return nil
	}
	return []Cause{x.refusal(s, e.Message)}
}

func (x *examiner) job(s *subject, live *kube.Object) state {
	job := kube.As[batch.Job](live)
	if kube.JobCondition(job, batch.JobComplete, batch.JobSuccessCriteriaMet) != nil {
		return state{ready: true}
	}
	pods := x.podTable(live.GetNamespace()).of(live.GetUID())
	st := state{waiting: "it has not finished", causes: x.ofPods(s, pods)}
	switch failure := kube.JobCondition(job, batch.JobFailed, batch.JobFailureTarget); {
	case failure != nil:
		st.causes = slices.DeleteFunc(st.causes, func(c Cause) bool { return c.Reason == Running })
		if len(st.causes) == 0 || failure.Reason == batch.JobReasonDeadlineExceeded {
			st.causes = []Cause{{Reason: Failed, Detail: []string{cmp.Or(failure.Message, failure.Reason, "the Job has failed")}}}
		}
		for i := range st.causes {
			st.causes[i].failed, st.causes[i].outlook = true, mayPass
		}
	case job.Spec.BackoffLimit != nil && len(slices.DeleteFunc(slices.Clone(pods), func(pod *core.Pod) bool { return pod.Status.Phase != core.PodFailed })) > int(*job.Spec.BackoffLimit),
		job.Spec.BackoffLimit != nil && *job.Spec.BackoffLimit == 0 && len(st.causes) > 0 && st.causes[0].Reason == Exited: // its controller is about to say so
		for i := range st.causes {
			st.causes[i].failed = st.causes[i].Reason == Exited || st.causes[i].Reason == CannotStart
		}
	case kube.JobCondition(job, batch.JobSuspended) != nil:
		st.causes = []Cause{{Reason: Unready, Detail: []string{"the Job is suspended"}}}
	case job.Status.Active == 0 && !slices.ContainsFunc(pods, func(pod *core.Pod) bool { return pod.Status.Phase != core.PodFailed }):
		st.causes = append(st.causes, x.unmade(s, live, pods)...)
	}
	return st
}

func (x *examiner) barePod(s *subject) state {
	pod := x.podTable(s.ref.Namespace).get(s.ref.Namespace, s.ref.Name)
	if pod == nil || s.hook != "" && pod.CreationTimestamp.Time.Before(x.since()) {
		return state{gone: true}
	} else if pod.Status.Phase == core.PodSucceeded || s.hook == "" && kube.IsReady(pod) {
		return state{ready: true}
	}
	st := state{waiting: "it is " + strings.ToLower(string(pod.Status.Phase)), causes: x.ofPods(s, []*core.Pod{pod})}
	for i := range st.causes {
		st.causes[i].failed = pod.Status.Phase == core.PodFailed
	}
	return st
}

// refusal explains why the API server will not create a pod.
func (x *examiner) refusal(s *subject, message string) Cause {
	for _, lead := range []string{"Error creating: ", "failed error: ", " is forbidden: "} { // which come with the name of each try
		if _, rest, found := strings.Cut(message, lead); found {
			message = rest
		}
	}
	c := Cause{Reason: Refused, Detail: []string{"the API server refuses its pods: " + message}, outlook: needsPerson}
	if name := quoted(message, "serviceaccount"); name != "" {
		c.Detail, c.outlook = append(c.Detail, x.whence(s, "ServiceAccount", name).lines...), needsOthers
		if account, _ := x.fetch(kube.Kind{APIVersion: "v1", Kind: "ServiceAccount"}.Named(s.ref.Namespace, name)); account != nil { // its controller will try again
			c.outlook = mayPass
		}
	} else if lines, related := x.webhook(message); lines != nil {
		if c.Detail, c.related = append(c.Detail, lines...), related; !strings.Contains(message, "denied the request") {
			c.outlook = mayPass // its server may be starting, in any release
		}
	} else if strings.Contains(message, "exceeded quota") {
		c.outlook = x.quotaOutlook(s.ref.Namespace, message)
	}
	return c
}

// quoted returns NAME from `KIND "NAME" not found`, or "".
func quoted(message, kind string) string {
	_, rest, _ := strings.Cut(strings.Replace(message, kind+`s "`, kind+` "`, 1), kind+` "`)
	if name, after, _ := strings.Cut(rest, `"`); strings.HasPrefix(after, " not found") {
		return name
	}
	return ""
}

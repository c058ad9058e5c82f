package explain

import (
	"cmp"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This is for a controller whose pods the API server, a quota or a webhook refuses.
var _ = register(&Kind{
	Reason: "refused",
	Says:   cannotStart,
	Rank:   blocked,
	Rules:  []string{"late-dependency", "missing-reference", "early-webhook"},
	About:  func(l *look) bool { return l.hasPods() && l.awaited.Type != kube.Pod },
	InObject: func(l *look, live *kube.Object) []Cause {
		if message := l.refusalOf(live); message != "" {
			return one(l.refusal(message))
		}
		return nil
	},
})

// refusalOf returns why a controller cannot create its next pod, or "".
func (l *look) refusalOf(live *kube.Object) string {
	switch kind := l.awaited.Type; {
	case kind == kube.Job:
		job := kube.As[batch.Job](live)
		if job.Status.Active > 0 || jobFailure(job) != nil {
			return ""
		}
	case !isObserved(live):
		return ""
	case kind == kube.Deployment: // which has its ReplicaSet's condition too, if those may not be read
		if failure := kube.ConditionOf(cmp.Or(l.currentSet(live), live), "ReplicaFailure"); failure.Status == "True" {
			return failure.Message
		}
		return ""
	}
	e := l.warning(live, "FailedCreate")
	if e == nil || lastSeen(e).Before(l.Since) {
		return ""
	}
	madeSince := func(pod *core.Pod) bool { return !pod.CreationTimestamp.Time.Before(lastSeen(e)) }
	if slices.ContainsFunc(l.podsOf(live), madeSince) {
		return ""
	}
	return e.Message
}

func (l *look) refusal(message string) Cause {
	for _, lead := range []string{"Error creating: ", "failed error: ", " is forbidden: "} { // which come with the name of each try
		if _, rest, found := strings.Cut(message, lead); found {
			message = rest
		}
	}
	found := cause("the API server refuses its pods: %s", message).keyed("", ByPerson)
	if name := quoted(message, "serviceaccount"); name != "" {
		found = found.andAll(l.originOf("ServiceAccount", name).Texts()).keyed("", ByOthers)
		if account, _ := l.fetch(kube.ServiceAccount.Named(l.awaited.Namespace, name)); account != nil { // its controller will try again
			found.Passes, found.Quiet = ByItself, true
		}
	} else if lines, related := l.webhook(message); lines != nil {
		found = found.andAll(lines)
		found.Related = related
		if !isDenial(message) { // its server may be starting, in any release
			found.Passes = ByItself
		}
	} else if strings.Contains(message, "exceeded quota") {
		found.Passes = l.quotaPasses(message)
	}
	return found
}

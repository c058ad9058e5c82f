package explain

import (
	"cmp"

	batch "k8s.io/api/batch/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// unready is for an object that is so by its own status: a custom resource, or a suspended Job.
var unready = register(&Kind{
	Reason: "unready",
	Says:   notReady,
	Rank:   waiting,
	Usual:  true,
	About:  func(l *look) bool { return l.awaited.Node.IsCustom() || l.awaited.Type == kube.Job },
	InObject: func(l *look, live *kube.Object) []Cause {
		switch {
		case l.awaited.Node.IsCustom():
			return one(Cause{}.andAll(l.verdicts(l.awaited.Node, live)))
		case kube.JobCondition(kube.As[batch.Job](live), batch.JobSuspended) != nil:
			return one(cause("the Job is suspended"))
		}
		return nil
	},
})

// verdicts returns what its controller says of a custom resource, and of the store or issuer that it names.
func (l *look) verdicts(n *graph.Node, live *kube.Object) []string {
	lines := []string{l.verdict(live)}
	for _, ref := range n.Refs {
		key := ref.To.Key
		if ref.Relation != graph.Uses || key.Group != n.Group || kube.ConditionOf(live, "Ready").Status == "True" {
			continue
		}
		source, err := l.fetch(kube.Kind{APIVersion: live.GetAPIVersion(), Kind: key.Kind}.Named(key.Namespace, key.Name))
		if source == nil && err == nil {
			lines = append(lines, key.String()+" does not exist")
		} else if source != nil && kube.ConditionOf(source, "Ready").Status == "False" {
			lines = append(lines, l.verdict(source))
		}
	}
	return lines
}

func (l *look) verdict(live *kube.Object) string {
	name, ready := kube.RefOf(live).String(), kube.ConditionOf(live, "Ready")
	switch ready.Status {
	case "":
		return name + ": " + cmp.Or(kube.Unready(live), "no controller has given it a status")
	case "True":
		return name + " is ready"
	}
	// External Secrets keeps the provider's own error for the event.
	providers := colon(l.warning(live, "UpdateFailed", "InvalidProviderConfig", "ValidationFailed"))
	return name + " is not ready: " + cmp.Or(ready.Message, ready.Reason) + providers
}

// HasGivenUp reports whether the controller of a custom resource says that it cannot make the Secret.
func HasGivenUp(maker *kube.Object) bool {
	return kube.ConditionOf(maker, "Ready").Reason == "SecretSyncedError"
}

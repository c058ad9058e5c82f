package explain

import (
	"cmp"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This is for an object that is of no use while a condition is false, though no installer looks at that.
var _ = register(&Kind{
	Reason:   "condition",
	Says:     "does not work",
	Rank:     waiting,
	Warning:  true,
	About:    func(l *look) bool { return vitalConditions[l.awaited.Node.Key.Type] != nil },
	InObject: (*look).falseCondition,
})

var vitalConditions = map[graph.Type][]string{
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}: {"AbleToScale", "ScalingActive"},
	{Group: "gateway.networking.k8s.io", Kind: "Gateway"}:   {"Accepted", "Programmed"},
}

func (l *look) falseCondition(live *kube.Object) []Cause {
	for _, name := range vitalConditions[l.awaited.Node.Key.Type] {
		// An autoscaler rests while its workload is scaled to nothing.
		if c := kube.ConditionOf(live, name); c.Status == "False" && c.Reason != "ScalingDisabled" {
			return one(cause("its condition %s is false: %s", name, cmp.Or(c.Message, c.Reason)))
		}
	}
	return nil
}

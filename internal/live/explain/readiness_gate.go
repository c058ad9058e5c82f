package explain

import (
	"cmp"
	"slices"

	core "k8s.io/api/core/v1"
)

// This is for a pod whose containers are ready, and that waits for another controller's word.
var _ = register(&Kind{
	Reason: "readiness-gate",
	Says:   notReady,
	Rank:   waiting,
	Usual:  true,
	InPod:  (*look).closedGate,
})

func (l *look) closedGate(pod *core.Pod) []Cause {
	if pod.Status.Phase != core.PodRunning {
		return nil
	}
	for _, gate := range pod.Spec.ReadinessGates {
		name := gate.ConditionType
		at := slices.IndexFunc(pod.Status.Conditions, func(c core.PodCondition) bool { return c.Type == name })
		if at < 0 {
			return one(cause("its pod waits for the readiness gate %s, which no controller has set", name))
		}
		if c := pod.Status.Conditions[at]; c.Status != core.ConditionTrue { // its controller is at work
			return one(cause("its pod waits for the readiness gate %s: %s", name, cmp.Or(c.Message, c.Reason, "it is false")).quietIf(true))
		}
	}
	return nil
}

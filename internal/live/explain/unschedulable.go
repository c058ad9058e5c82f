package explain

import (
	"strings"

	core "k8s.io/api/core/v1"
)

var _ = register(&Kind{
	Reason: "unschedulable",
	Says:   cannotStart,
	Rank:   blocked,
	InPod: func(_ *look, pod *core.Pod) []Cause {
		message, unscheduled := schedulersWords(pod)
		if !unscheduled {
			return nil
		}
		return one(cause("no node takes its pod: %s", message))
	},
})

// schedulersWords returns why the scheduler has found no node for a pod.
func schedulersWords(pod *core.Pod) (message string, unscheduled bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == core.PodScheduled && c.Status == core.ConditionFalse {
			message, _, _ = strings.Cut(c.Message, " preemption:")
			return strings.TrimSuffix(message, " no new claims to deallocate,"), true
		}
	}
	return "", false
}

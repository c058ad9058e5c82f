package explain

import (
	"time"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This is for a pod that is ready now, and may only be between two crashes.
var _ = register(&Kind{
	Reason:   "restarted",
	Says:     "has restarted lately",
	Rank:     crashed,
	Warning:  true,
	About:    func(l *look) bool { return l.isLongRunning() && l.awaited.HasStatus() },
	InObject: (*look).restarted,
})

// lately is how long the kubelet too holds a crash against a container.
const lately = 10 * time.Minute

func (l *look) restarted(live *kube.Object) []Cause {
	for _, pod := range l.currentPods(live) {
		for _, c := range containersOf(pod) {
			end := c.Status.LastTerminationState.Terminated
			if end == nil || c.Status.State.Running == nil || l.Now.Sub(end.FinishedAt.Time) > lately {
				continue
			}
			found := l.withKillingProbe(howItEnded(c, end), c, end)
			found = found.and("That was at %s UTC, before its restart number %d.", end.FinishedAt.UTC().Format(time.TimeOnly), c.Status.RestartCount)
			c.Previous = true
			found.Pod, found.Container = pod, c
			return one(found)
		}
	}
	return nil
}

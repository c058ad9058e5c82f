package explain

import (
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A StatefulSet, a DaemonSet or a Deployment under Recreate starts a new pod only once the old one has gone.
var _ = register(&Kind{
	Reason:     "ending-pod",
	Says:       "waits for an old pod",
	Rank:       blocked,
	Usual:      true,
	LastResort: true,
	About:      (*look).isLongRunning,
	InObject:   (*look).endingPod,
})

func (l *look) endingPod(live *kube.Object) []Cause {
	rolls := l.awaited.Type == kube.Deployment && kube.Text(live, "spec", "strategy", "type") != "Recreate"
	if rolls {
		return nil
	}
	for _, pod := range l.allPodsOf(live) {
		switch {
		case pod.DeletionTimestamp == nil:
		case len(pod.Finalizers) > 0 && !kube.IsRunning(pod):
			found := cause("its pod %s has ended, and stays for its finalizer %s", pod.Name, strings.Join(pod.Finalizers, ", "))
			return one(l.withFinalizerStep(found, kube.Pod.Named(pod.Namespace, pod.Name), pod.Finalizers))
		case pod.DeletionGracePeriodSeconds != nil:
			grace := time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second
			found := cause("its pod %s is still ending, and has a grace period of %s for that", pod.Name, grace)
			return one(found.Then("Allow for that in the timeout.").quietIf(true))
		}
	}
	return nil
}

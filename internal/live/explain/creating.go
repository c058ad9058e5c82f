package explain

import (
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This is for a pod that is on its way, with nothing wrong so far.
var _ = register(&Kind{
	Reason:     "creating",
	Says:       notReady,
	Rank:       waiting,
	LastResort: true,
	About:      (*look).hasPods,
	InObject: func(l *look, live *kube.Object) []Cause {
		for _, pod := range l.currentPods(live) {
			switch {
			case pod.Status.Phase != core.PodPending || pod.DeletionTimestamp != nil:
			case pod.Spec.NodeName == "":
				return one(cause("its pod %s has no node yet: %s has not answered", pod.Name, pod.Spec.SchedulerName).quietIf(true))
			default:
				return one(cause("its pod %s is being created on the node %s, which may be pulling an image", pod.Name, pod.Spec.NodeName).quietIf(true))
			}
		}
		return nil
	},
})

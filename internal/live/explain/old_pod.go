package explain

import (
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A StatefulSet does not replace a pod that has never been ready, not even with one that would be.
var _ = register(&Kind{
	Reason:     "old-pod",
	Rank:       blocked,
	LastResort: true,
	InObject: func(l *look, live *kube.Object) []Cause {
		if l.awaited.Type != kube.StatefulSet || !isObserved(live) {
			return nil
		}
		causes := l.inPods(slices.DeleteFunc(l.podsOf(live), func(pod *core.Pod) bool { return !isOutdated(pod, live) }))
		for i, c := range causes {
			causes[i] = c.and("That pod is of an earlier revision. The StatefulSet replaces it only once it is ready, or you delete it.")
			causes[i].Passes = ByItself
		}
		return causes
	},
})

package explain

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A StatefulSet does not replace a pod that is not ready, not even with one that would be.
var _ = register(&Kind{
	Reason:     "old-pod",
	Says:       "keeps an old pod",
	Rank:       blocked,
	Usual:      true,
	LastResort: true,
	About:      only(kube.StatefulSet),
	InObject:   (*look).keptOldPod,
})

func (l *look) keptOldPod(live *kube.Object) []Cause {
	if !isObserved(live) {
		return nil
	}
	for _, pod := range slices.Backward(l.podsOf(live)) {
		if !isOutdated(pod, live) || kube.IsReady(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		found := cause("its pod %s is of an earlier revision, and is not ready. The StatefulSet replaces it only once it is", pod.Name)
		trouble := slices.DeleteFunc(l.inPod(pod), func(c Cause) bool { return c.Quiet })
		if len(trouble) == 0 { // it may only be starting
			return one(found.quietIf(true))
		}
		found = found.and("In that pod, %s.", trouble[0].Detail[0].Text)
		return one(found.Then("To replace it now, run %s. Its claims stay.", l.Place.Kubectl("delete", kube.Pod.Named(pod.Namespace, pod.Name))))
	}
	return nil
}

package explain

import "github.com/hookorder/hookorder/internal/live/kube"

// This is for a workload whose status is still that of the revision before, or empty.
var _ = register(&Kind{
	Reason:     "unseen",
	Says:       notReady,
	Rank:       waiting,
	LastResort: true,
	About:      func(l *look) bool { return l.hasPods() && l.isLongRunning() && l.awaited.Type != kube.Pod },
	InObject: func(_ *look, live *kube.Object) []Cause {
		if isObserved(live) {
			return nil
		}
		return one(cause("its controller has not yet reported on its last change").quietIf(true))
	},
})

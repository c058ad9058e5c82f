package explain

import (
	core "k8s.io/api/core/v1"
)

// This is for a pod that its node has evicted, or rejected.
var _ = register(&Kind{
	Reason: "evicted",
	Says:   cannotStart,
	Rank:   lacksSomething,
	InPod: func(_ *look, pod *core.Pod) []Cause {
		status := pod.Status
		if status.Phase != core.PodFailed || status.Reason == "" {
			return nil
		}
		return one(cause("its node has ended the pod (%s): %s", status.Reason, status.Message).keyed(status.Reason, ByItself))
	},
})

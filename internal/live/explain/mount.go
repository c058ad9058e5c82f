package explain

import (
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This is for a pod whose volume or network cannot be set up.
var _ = register(&Kind{
	Reason: "mount",
	Says:   cannotStart,
	Rank:   blocked,
	Usual:  true,
	InPod: func(l *look, pod *core.Pod) []Cause {
		e := l.setUpWarning(pod)
		if e == nil {
			return nil
		}
		return one(cause("the kubelet cannot set up its pod: %s", e.Message).keyed(e.Reason, ByItself))
	},
})

// setUpWarning returns why the kubelet has not come to the containers of a pod on its node, or nil.
// It goes by the pod's status first, so a warning that blocks nothing is no cause.
func (l *look) setUpWarning(pod *core.Pod) *core.Event {
	hasSandbox := slices.ContainsFunc(pod.Status.Conditions, func(c core.PodCondition) bool {
		return c.Type == core.PodReadyToStartContainers && c.Status == core.ConditionTrue
	})
	if pod.Status.Phase != core.PodPending || pod.Spec.NodeName == "" || hasSandbox || kube.HasStarted(pod) {
		return nil
	}
	return l.warning(pod, "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady")
}

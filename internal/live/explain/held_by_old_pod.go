package explain

import (
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A rolling update keeps the old pod until the new one is ready, so the new one cannot have what only one pod can.
var _ = register(&Kind{
	Reason: "held-by-old-pod",
	Says:   cannotStart,
	Rank:   lacksSomething,
	InPod:  (*look).heldByOldPod,
})

func (l *look) heldByOldPod(pod *core.Pod) []Cause {
	var needs func(*core.Pod) []string
	var what string
	message, _ := schedulersWords(pod)
	switch e := l.setUpWarning(pod); {
	case strings.Contains(message, "didn't have free ports"):
		needs, what = hostPortsOf, "hostPort "
	case strings.Contains(message, "ReadWriteOncePod"), e != nil && strings.Contains(e.Message, "Multi-Attach error"):
		needs, what = claimsOf, kube.Claim.Kind+"/"
	default:
		return nil
	}
	live, _ := l.live()
	if live == nil || !l.isLongRunning() {
		return nil
	}
	current := l.currentPods(live)
	for _, old := range l.allPodsOf(live) {
		shared := slices.DeleteFunc(needs(old), func(need string) bool { return !slices.Contains(needs(pod), need) })
		if len(shared) == 0 || old.Spec.NodeName == "" || slices.Contains(current, old) {
			continue
		}
		found := cause("its old pod %s holds %s, which the new one needs", old.Name, what+shared[0])
		if old.DeletionTimestamp != nil {
			return one(found.quietIf(true))
		}
		found = found.and("A rolling update keeps the old pod until the new one is ready, so each waits for the other.")
		return one(found.Then("Have the old pod end first: in the chart, give rollingUpdate {maxSurge: 0, maxUnavailable: 1}."))
	}
	return nil
}

func hostPortsOf(pod *core.Pod) []string {
	var ports []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				ports = append(ports, fmt.Sprint(port.HostPort))
			}
		}
	}
	return ports
}

package explain

import (
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file decides when waiting has become hopeless. Stopping a good deploy is worse than waiting for a bad one.

// judge passes on a cause that needs a person and has outlasted the patience.
func (w *Watch) judge() {
	if w.deploy.Patience == 0 {
		return
	}
	starting := sync.OnceValue(w.x.anythingStarts)
	for _, c := range w.causes() {
		seen := w.seen[c.key]
		if c.outlook == mayPass || c.failed || time.Since(w.troubleOf(c.subject).at) > settled || c.outlook == needsOthers && starting() {
			seen.hopelessSince = time.Time{}
			continue
		}
		if seen.hopelessSince.IsZero() {
			if seen.hopelessSince = time.Now(); c.container != nil {
				seen.restarts = c.container.status.RestartCount
			}
		}
		// The kubelet may leave a crashed container alone for minutes. It must have crashed again since all else was ready.
		crashedAgain := c.Reason != Exited || c.container.status.RestartCount > seen.restarts && c.container.status.State.Running == nil
		if time.Since(seen.hopelessSince) >= w.deploy.Patience && crashedAgain {
			select {
			case w.hopeless <- c:
			default:
			}
		}
	}
}

// anythingStarts reports whether a part of the release is not ready, and may yet be without help. What cannot be seen may be.
func (x *examiner) anythingStarts() bool {
	starts := slices.ContainsFunc(x.ordinary(), func(s *subject) bool {
		if s.ref.Type == kube.Service || s.ref.Type == kube.Claim { // no pod of ours waits for an address, and one that waits for a claim is starting
			return false
		} else if s.node.IsCustom() {
			live := x.get(s.ref)
			return live != nil && (kube.Unready(live) != "" && !hasGivenUp(live) || x.operatorStarts(s))
		}
		st := x.examine(s)
		return !st.ready && !st.gone && !slices.ContainsFunc(st.causes, func(c Cause) bool { return c.outlook != mayPass || c.failed })
	})
	return starts || len(x.blind) > 0 && (len(x.blind) > 1 || x.blind["logs"] == nil)
}

// operatorStarts looks for an unready pod that an operator has made for a custom resource, such as a database. Not every such resource has a status to go by.
func (x *examiner) operatorStarts(s *subject) bool {
	return slices.ContainsFunc(x.podTable(s.ref.Namespace).all(), func(pod *core.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		if owner == nil || isReady(pod) || pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed || !strings.HasPrefix(pod.Name, s.ref.Name+"-") {
			return false
		}
		name := strings.TrimSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"])
		return !slices.ContainsFunc(x.release.Nodes, func(n *graph.Node) bool { return n.Name == name && len(n.Pods) > 0 })
	})
}

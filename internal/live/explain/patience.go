package explain

import (
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file decides when waiting has become hopeless. Stopping a good deploy is worse than waiting for a bad one.

// judge passes on a cause that needs a person and has outlasted the patience.
func (w *Watch) judge() {
	if w.deploy.Patience == 0 {
		return
	}
	causes := w.causes()
	if len(causes) == 0 {
		return
	}
	starting := sync.OnceValue(w.x.anythingStarts)
	progressed := w.noteWork()
	for _, c := range causes {
		seen := w.seen[c.key]
		stale := time.Since(w.troubleOf(c.subject).at) > settled
		mayBeCured := c.outlook == needsOthers && (progressed || starting())
		if c.outlook == mayPass || c.failed || stale || mayBeCured || !w.holdsHelmUp(c.subject) {
			seen.hopelessSince = time.Time{}
			continue
		}
		if seen.hopelessSince.IsZero() {
			if seen.hopelessSince = time.Now(); c.container != nil {
				seen.restarts = c.container.status.RestartCount
			}
		}
		// The kubelet may leave a crashed container alone for minutes. It must have crashed again since all else was ready.
		crashedAgain := c.Reason != Exited || c.container.status.RestartCount > seen.restarts
		othersAtWork := c.outlook == needsOthers && len(w.atWork) > 0
		if time.Since(seen.hopelessSince) >= w.deploy.Patience && crashedAgain && !othersAtWork {
			select {
			case w.hopeless <- c:
			default:
			}
		}
	}
}

// holdsHelmUp reports whether Helm's wait cannot end well while a subject stays as it is.
func (w *Watch) holdsHelmUp(s *subject) bool {
	if s.hook != "" {
		return true
	}
	live := w.x.get(s.ref)
	list := func(q kube.Query) ([]*kube.Object, bool) {
		selector, err := labels.Parse(q.Labels)
		objects := w.x.table(q.Type, q.Namespace)
		chosen := slices.DeleteFunc(objects.all(), func(o *kube.Object) bool { return err != nil || !selector.Matches(labels.Set(o.GetLabels())) })
		return chosen, objects.failure() == nil
	}
	return live != nil && w.deploy.Rules.Judge(live, list) != ready.Ready
}

// A work is a container that runs and is not yet ready or, with no container, a pod that is terminating.
// Its end may cure a crash elsewhere, bring a Secret or free a quota.
type work struct{ namespace, pod, container string }

// noteWork looks at the pods of the release, and reports whether some work has come to a good end since the last look.
// A crash is no good end, or two programs that keep crashing would excuse each other for ever.
func (w *Watch) noteWork() (progressed bool) {
	now, crashed := map[work]bool{}, map[work]bool{}
	for _, namespace := range w.x.namespaces() {
		for _, pod := range w.x.podTable(namespace).all() {
			if pod.DeletionTimestamp != nil {
				now[work{namespace, pod.Name, ""}] = true
				continue
			}
			for _, status := range kube.Containers(pod) {
				container := work{namespace, pod.Name, status.Name}
				if status.State.Running != nil && !status.Ready {
					now[container] = true
				}
				crashed[container] = status.State.Running == nil && !status.Ready
			}
		}
	}
	for before := range w.atWork {
		progressed = progressed || (!now[before] && !crashed[before])
	}
	w.atWork = now
	return progressed
}

// namespaces returns those in which the release has pods.
func (x *examiner) namespaces() []string {
	var namespaces []string
	for _, n := range x.release.Nodes {
		if len(n.Pods) > 0 && !slices.Contains(namespaces, n.Key.Namespace) {
			namespaces = append(namespaces, n.Key.Namespace)
		}
	}
	return namespaces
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
		if owner == nil || kube.IsReady(pod) || pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed || !strings.HasPrefix(pod.Name, s.ref.Name+"-") {
			return false
		}
		name := strings.TrimSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"])
		return !slices.ContainsFunc(x.release.Nodes, func(n *graph.Node) bool { return n.Name == name && len(n.Pods) > 0 })
	})
}

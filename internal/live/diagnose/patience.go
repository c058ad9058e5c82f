package diagnose

import (
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file decides when waiting has become hopeless. Stopping a good deploy is worse than waiting for a bad one.

// statusLag is how long after a container has started its crash may be reported.
const statusLag = 15 * time.Second

// judge passes on a cause that needs a person and has outlasted the patience.
func (w *Watch) judge() {
	causes := w.causes()
	if w.deploy.Patience == 0 || len(causes) == 0 {
		return
	}
	starting := sync.OnceValue(w.x.anythingStarts)
	progressed := w.noteWork()
	for _, c := range causes {
		h := w.teller.histories[c.Key]
		stale := time.Since(w.troubleOf(c.Awaited).at) > settled
		mayBeCured := c.Passes == explain.ByOthers && (progressed || starting())
		if mayBeCured {
			h.helpedAt = time.Now()
		}
		if c.Passes == explain.ByItself || c.Failed || stale || mayBeCured || !w.holdsHelmUp(c.Awaited) {
			h.hopelessSince = time.Time{}
			continue
		}
		if h.hopelessSince.IsZero() {
			h.hopelessSince, h.restarts = time.Now(), restartsOf(c)
		}
		if time.Since(h.helpedAt) < statusLag { // that run may have begun before the help came
			h.restarts = restartsOf(c)
		}
		// The kubelet may leave a crashed container alone for minutes. It must have crashed again since all else was ready.
		crashedAgain := !c.Kind.Crash || restartsOf(c) > h.restarts
		othersAtWork := c.Passes == explain.ByOthers && len(w.atWork) > 0
		if time.Since(h.hopelessSince) >= w.deploy.Patience && crashedAgain && !othersAtWork {
			w.giveUp.Do(func() { w.deploy.Hopeless(c) })
		}
	}
}

func restartsOf(c explain.Cause) int32 {
	if c.Container == nil {
		return 0
	}
	return c.Container.Status.RestartCount
}

// holdsHelmUp reports whether Helm's wait cannot end well while an object stays as it is.
func (w *Watch) holdsHelmUp(a explain.Awaited) bool {
	return a.Hook != "" || observe.Look(w.Observer, func(s *explain.Snapshot) bool {
		list := func(q kube.Query) ([]*kube.Object, bool) {
			selector, parseErr := labels.Parse(q.Labels)
			objects, err := s.All(q.Type, q.Namespace)
			chosen := slices.DeleteFunc(objects, func(o *kube.Object) bool { return parseErr != nil || !selector.Matches(labels.Set(o.GetLabels())) })
			return chosen, err == nil
		}
		live, _ := s.Get(a.Ref)
		return live != nil && w.deploy.Rules.Judge(live, list) != ready.Ready
	})
}

// A work is a container that runs and is not yet ready or, with no container, a pod that is terminating.
// Its end may cure a crash elsewhere, bring a Secret or free a quota.
type work struct{ namespace, pod, container string }

// noteWork looks at the pods of the release, and reports whether some work has come to a good end since the last look.
// A crash is no good end, or two programs that keep crashing would excuse each other for ever.
func (w *Watch) noteWork() (progressed bool) {
	now, crashed := map[work]bool{}, map[work]bool{}
	for _, pod := range observe.Look(w.Observer, w.x.pods) {
		if pod.DeletionTimestamp != nil {
			now[work{pod.Namespace, pod.Name, ""}] = true
			continue
		}
		for _, status := range kube.Containers(pod) {
			container := work{pod.Namespace, pod.Name, status.Name}
			if status.State.Running != nil && !status.Ready {
				now[container] = true
			}
			crashed[container] = status.State.Running == nil && !status.Ready
		}
	}
	for before := range w.atWork {
		progressed = progressed || (!now[before] && !crashed[before])
	}
	w.atWork = now
	return progressed
}

// pods returns those of each namespace in which the release has any.
func (x *examination) pods(s *explain.Snapshot) []*core.Pod {
	var pods []*core.Pod
	seen := map[string]bool{}
	for _, n := range x.chart.Nodes {
		if len(n.Pods) > 0 && !seen[n.Key.Namespace] {
			pods, seen[n.Key.Namespace] = append(pods, s.Pods(n.Key.Namespace)...), true
		}
	}
	return pods
}

// anythingStarts reports whether a part of the release is not ready, and may yet be without help. What cannot be seen may be.
func (x *examination) anythingStarts() bool {
	starts := observe.Look(x.Observer, func(s *explain.Snapshot) bool {
		return slices.ContainsFunc(x.workloads(), func(a explain.Awaited) bool { return x.starts(s, a) })
	})
	return starts || x.MissesObjects()
}

func (x *examination) starts(s *explain.Snapshot, a explain.Awaited) bool {
	// No pod of ours waits for an address, and one that waits for a claim is starting.
	if a.Type == kube.Service || a.Type == kube.Claim {
		return false
	}
	if a.Node.IsCustom() {
		live, _ := s.Get(a.Ref)
		return live != nil && ((kube.Unready(live) != "" && !explain.HasGivenUp(live)) || x.operatorStarts(s, a))
	}
	state := explain.Explain(s, x.question(a))[0]
	return state.Waiting() && !slices.ContainsFunc(state.Causes, func(c explain.Cause) bool { return c.Passes != explain.ByItself || c.Failed })
}

// operatorStarts looks for an unready pod that an operator has made for a custom resource, such as a database. Not every such resource has a status to go by.
func (x *examination) operatorStarts(s *explain.Snapshot, a explain.Awaited) bool {
	return slices.ContainsFunc(s.Pods(a.Namespace), func(pod *core.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		if owner == nil || kube.IsReady(pod) || pod.Status.Phase == core.PodSucceeded || pod.Status.Phase == core.PodFailed || !strings.HasPrefix(pod.Name, a.Name+"-") {
			return false
		}
		name := strings.TrimSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"])
		return !slices.ContainsFunc(x.chart.Nodes, func(n *graph.Node) bool { return n.Name == name && len(n.Pods) > 0 })
	})
}

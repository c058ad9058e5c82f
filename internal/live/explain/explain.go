// Package explain gets from objects that an installer waits for to the causes of their trouble.
// It is a pure function of a [Snapshot]: it does no I/O, and knows nothing of Helm's records.
//
// Each kind of cause is a [Kind] in a file of its own.
package explain

import (
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Question is what an installer waits for.
type Question struct {
	// Chart is the objects of the revision.
	Chart   *timeline.Helm
	Awaited []Awaited
	// Since is from when on a pod or a hook's Job is this revision's, by the cluster's clock.
	Since time.Time
	// Place is for the commands of next steps.
	Place kube.Place

	// Waits is set if the installer waits for the objects, or has given up on them.
	Waits bool
	// Leaving asks only whether they are being deleted.
	Leaving bool
	// FailedHook is the hook that has run and failed before the objects were applied, or nil.
	FailedHook *graph.Node
	// EditsHooks is set if the installer lets a post-renderer change a hook, and ThroughUs if hookorder runs it.
	EditsHooks, ThroughUs bool
}

// An Awaited is an object of the chart.
type Awaited struct {
	kube.Ref
	Node *graph.Node
	Hook hooks.Event // at which it runs, or "" for an ordinary object
}

// Await returns an object as one that is waited for.
func Await(n *graph.Node, hook hooks.Event) Awaited {
	kind := kube.Kind{APIVersion: n.Get("apiVersion").Text(), Kind: n.Kind}
	return Awaited{kind.Named(n.Key.Namespace, n.Name), n, hook}
}

// HasStatus reports whether the object has pods, an address, a volume, or a controller's verdict. Any other is ready once it exists.
func (a Awaited) HasStatus() bool {
	n := a.Node
	balancer := n.Is(graph.Service) && n.Get("spec", "type").Text() == "LoadBalancer"
	return n.HasHealth() || n.IsClaim() || n.IsCustom() || balancer
}

// Ends reports whether the wait is for the object's end, and not for its being ready.
func (a Awaited) Ends() bool { return a.Type == kube.Job || (a.Type == kube.Pod && a.Hook != "") }

// A State is how one awaited object is doing.
type State struct {
	Awaited
	// Absent is set if the cluster does not have it. Unknown is set if that could not be read.
	Absent, Unknown, Ready bool
	// Lacks is what the object's own status says is still missing.
	Lacks  string
	Causes []Cause
}

// Waiting reports whether the object is there, and not ready.
func (s State) Waiting() bool { return !s.Ready && !s.Absent && !s.Unknown }

// Explain returns the state of each awaited object. If it has asked the snapshot for more than that has, the answer is a draft.
func Explain(snapshot *Snapshot, q Question) []State {
	states := make([]State, len(q.Awaited))
	for i, awaited := range q.Awaited {
		states[i] = (&look{snapshot, q, awaited}).state()
	}
	return states
}

// A look is the examination of one awaited object.
type look struct {
	*Snapshot
	Question
	awaited Awaited
}

func (l *look) state() State {
	state := State{Awaited: l.awaited}
	live, err := l.live()
	ofEarlierRun := live != nil && l.awaited.Hook != "" && l.isEarlier(live)
	switch {
	case live == nil || ofEarlierRun:
		state.Absent, state.Unknown = err == nil, err != nil
		return state
	case live.GetDeletionTimestamp() != nil && (l.Leaving || !l.awaited.Ends()):
		state.Lacks, state.Causes = "it is being deleted", l.stamp(terminating, l.termination(live))
		return state
	case l.awaited.HasStatus() && !l.Leaving:
		state.Lacks = l.lacks(live)
	}
	state.Ready = state.Lacks == ""
	if state.Ready {
		return state
	}
	state.Causes = append(l.inPods(l.currentPods(live)), l.inObject(live, false)...)
	if len(state.Causes) == 0 {
		state.Causes = l.inObject(live, true)
	}
	state.Causes = l.ended(live, l.beforeTheChange(live, state.Causes))
	return state
}

// live returns the awaited object as the cluster has it.
func (l *look) live() (*kube.Object, error) {
	if l.awaited.HasStatus() && !l.Leaving {
		return l.Get(l.awaited.Ref)
	}
	return l.fetch(l.awaited.Ref)
}

// Warnings returns what is amiss with the awaited objects, though no installer would wait for it.
// After a failure, only what may explain that is of interest.
func Warnings(snapshot *Snapshot, q Question, explaining bool) []Cause {
	var warnings []Cause
	for _, kind := range kinds {
		if !kind.Warning || (explaining && !kind.Explains) {
			continue
		}
		for _, awaited := range q.Awaited {
			l := &look{snapshot, q, awaited}
			if !kind.About(l) {
				continue
			}
			if live, _ := l.live(); live != nil {
				warnings = append(warnings, l.stamp(kind, kind.InObject(l, live))...)
			}
		}
	}
	return warnings
}

func (l *look) isEarlier(o metav1.Object) bool { return o.GetCreationTimestamp().Time.Before(l.Since) }

// inObject asks each kind that looks at the object itself: those that are a last resort, or the others.
func (l *look) inObject(live *kube.Object, lastResort bool) []Cause {
	var causes []Cause
	for _, kind := range kinds {
		if kind.InObject != nil && !kind.Warning && kind.LastResort == lastResort && kind.About(l) {
			causes = append(causes, l.stamp(kind, kind.InObject(l, live))...)
		}
	}
	return causes
}

// inPods returns the causes of some pods, each once, with a count of the pods that have it.
func (l *look) inPods(pods []*core.Pod) []Cause {
	var merged []Cause
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == core.PodSucceeded {
			continue
		}
		for _, c := range l.inPod(pod) {
			c.Pod, c.Pods = pod, 1
			if l.isEarlier(pod) { // this revision may be about to cure it
				c.Passes = ByItself
			}
			merged = merge(merged, c)
		}
	}
	for i, c := range merged {
		if c.Kind.Crash {
			merged[i].Detail[0].Text += l.tries(c)
		}
	}
	return merged
}

// inPod returns those causes of a pod that rank first.
func (l *look) inPod(pod *core.Pod) []Cause {
	var causes []Cause
	containers := containersOf(pod)
	for _, kind := range kinds {
		if len(causes) > 0 && kind.Rank > causes[0].Kind.Rank {
			break
		}
		if kind.InPod != nil {
			causes = append(causes, l.stamp(kind, kind.InPod(l, pod))...)
		}
		for _, c := range containers {
			if kind.InContainer != nil {
				causes = append(causes, l.stamp(kind, kind.InContainer(l, c))...)
			}
		}
	}
	return causes
}

// stamp completes what a kind has found.
func (l *look) stamp(kind *Kind, found []Cause) []Cause {
	for i, c := range found {
		c.Kind, c.Awaited = kind, l.awaited
		c.Key = l.awaited.String() + " " + kind.Reason + " " + c.Key
		found[i] = c
	}
	return found
}

// merge adds a pod's cause to those of others. The pod that stands for all is this revision's, and has been at it longest.
func merge(known []Cause, c Cause) []Cause {
	i := slices.IndexFunc(known, func(other Cause) bool { return other.Key == c.Key })
	if i < 0 {
		return append(known, c)
	}
	pods := known[i].Pods + 1
	if c.Passes > known[i].Passes || c.Container.outlasts(known[i].Container) || (known[i].Quiet && !c.Quiet) {
		known[i] = c
	}
	known[i].Pods = pods
	return known
}

// Unexplained is the cause for an object that is waiting, and for which no kind has found one.
func Unexplained(s State) Cause {
	c := cause("%s, and nothing that can be seen tells why", s.Lacks)
	c.Kind, c.Awaited, c.Key = unready, s.Awaited, s.String()
	return c
}

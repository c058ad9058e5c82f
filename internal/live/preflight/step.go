package preflight

import (
	"maps"
	"reflect"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// This file lists what Helm will do, in its order.

// A step is what Helm does to one object.
type step struct {
	deed  deed
	index int
	node  *graph.Node
	// before is the object in the base revision, or nil.
	before *graph.Node

	// The rest is what asking has shown.
	ref      kube.Ref
	resource kube.Resource
	// wanted is what Helm sends, live what the cluster has, and after what it would have. Each may be nil.
	wanted, live, after *kube.Object
	// isAbsent is set if the cluster is known not to have the object.
	isAbsent  bool
	conflicts []conflict
	warnings  []string
	err       error
	// unasked are the questions on this object that got no answer.
	unasked  []unasked
	findings []check.Finding
}

type deed int

const (
	writes deed = iota // an ordinary object
	runsHook
	deletes
)

// loadBase returns the revision whose objects Helm takes for those in the cluster.
func (q *inquiry) loadBase() (*record.Revision, error) {
	switch q.Event {
	case hooks.PreInstall:
		return nil, nil
	case hooks.PreUpgrade:
		return q.History.Load(q.ctx, q.History.Base().Version)
	}
	return q.History.Load(q.ctx, q.History.Last().Version)
}

func (q *inquiry) planSteps() error {
	base := timeline.NewHelm(nil, graph.Options{})
	if q.base != nil {
		var err error
		if base, err = q.base.Timeline(); err != nil {
			return err
		}
		q.Mask.AddObjects(base.Nodes)
	}
	q.byKey = map[graph.Key][]*step{}
	q.planHooks(q.Event)
	uninstalls := q.Event == hooks.PreDelete
	for _, n := range q.Release.Nodes {
		if q.Release.Ordinary(n) && !uninstalls {
			q.add(&step{deed: writes, node: n, before: record.Ordinary(base, n.Key)})
		}
	}
	for _, n := range base.Nodes {
		isDropped := record.Ordinary(q.Release, n.Key) == nil
		if uninstalls {
			isDropped = !timeline.Kept(n)
		}
		if base.Ordinary(n) && isDropped {
			q.add(&step{deed: deletes, node: n})
		}
	}
	q.planHooks(timeline.After(q.Event))
	return nil
}

// planHooks adds a hook of both events only at the first.
func (q *inquiry) planHooks(event hooks.Event) {
	if q.Command.On("no-hooks") {
		return
	}
	for _, n := range q.Release.HooksAt(event) {
		if event == q.Event || !q.Release.Hook(n).RunsAt(q.Event) {
			q.add(&step{deed: runsHook, node: n})
		}
	}
}

func (q *inquiry) add(s *step) {
	s.index, s.ref = len(q.steps), record.RefOf(s.node)
	q.steps = append(q.steps, s)
	q.byKey[s.node.Key] = append(q.byKey[s.node.Key], s)
}

func (q *inquiry) noteChanges() {
	q.changing = map[graph.Type][]*step{}
	for _, s := range q.steps {
		if s.mayChange() {
			q.changing[s.node.Key.Type] = append(q.changing[s.node.Key.Type], s)
		}
	}
}

// mayChange reports whether the step is not known to leave its object as it is.
func (s *step) mayChange() bool {
	return s.deed != writes || s.live == nil || s.after == nil || differ(s.live, s.after)
}

// differ reports whether two states of an object have other content, labels or annotations.
func differ(a, b *kube.Object) bool {
	content := func(o *kube.Object) map[string]any {
		fields := maps.Clone(o.Object)
		delete(fields, "metadata")
		delete(fields, "status")
		return fields
	}
	sameMetadata := maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations())
	return !sameMetadata || !reflect.DeepEqual(content(a), content(b))
}

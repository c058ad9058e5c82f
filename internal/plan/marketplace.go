package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// ordinaryStage holds the ordinary objects, and any object without a stage.
// Pre-install stages count up from 1, and post-install stages go on from here.
// Being fixed, it is the same stage in every chart of one deployer.
const ordinaryStage = 100

// testStage sorts test hooks, which get no stage, after everything else.
const testStage = math.MaxInt

// Stage returns the stage in which an object is applied.
func Stage(o *manifest.Object) (int, error) { return stageIn(o, StageAnnotation, ordinaryStage) }

// DeleteAfter returns the stage after which an object is deleted, or [math.MaxInt].
func DeleteAfter(o *manifest.Object) (int, error) {
	return stageIn(o, DeleteAfterAnnotation, math.MaxInt)
}

func stageIn(o *manifest.Object, annotation string, otherwise int) (int, error) {
	text, ok := o.Annotation(annotation)
	if !ok {
		return otherwise, nil
	}
	stage, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %s must be an integer, not %q", o, annotation, text)
	}
	return stage, nil
}

// staging assigns stages. Its maps hold the one object that stays of each name.
type staging struct {
	*planner
	survivors map[graph.Key]*graph.Node
	stage     map[*graph.Node]int
	cause     map[*graph.Node]graph.Ref
	until     map[*graph.Node]int // the last stage of the last event that wants it
}

// marketplace flattens hooks into stages, for an installer that refuses hooks.
func (p *planner) marketplace() error {
	s := staging{p, map[graph.Key]*graph.Node{}, map[*graph.Node]int{}, map[*graph.Node]graph.Ref{}, map[*graph.Node]int{}}
	for _, n := range p.Nodes {
		old := s.survivors[n.Key]
		if n.Name != "" && (old == nil || p.Managed(n) || !p.Managed(old) && !s.installs(old) && s.installs(n)) {
			s.survivors[n.Key] = n
		}
	}
	ordinary := max(ordinaryStage, s.stageEvent(hooks.PreInstall, 1)+1)
	for _, n := range p.Nodes {
		if p.Managed(n) {
			s.place(n, ordinary, graph.Ref{})
		}
	}
	s.stageEvent(hooks.PostInstall, ordinary+1)

	stages := map[int][]*manifest.Object{}
	for _, n := range p.Nodes {
		stage, stays, err := s.flatten(n)
		if err != nil {
			return err
		}
		if stays {
			stages[stage] = append(stages[stage], n.Object)
		}
	}
	*p.objects = nil
	for _, stage := range slices.Sorted(maps.Keys(stages)) {
		*p.objects = append(*p.objects, graph.New(stages[stage], p.Graph.Options).Sorted()...)
	}
	return nil
}

func (s *staging) installs(n *graph.Node) bool {
	return s.Hook(n).RunsAt(hooks.PreInstall, hooks.PostInstall)
}

func (s *staging) survivor(n *graph.Node) *graph.Node {
	if n.Name == "" {
		return n
	}
	return s.survivors[n.Key]
}

// stageEvent places an event's hooks and what they need, and returns the last stage.
func (s *staging) stageEvent(event hooks.Event, first int) int {
	needs := map[*graph.Node][]Need{}
	for _, need := range s.Needs(event) {
		needs[need.Pod] = append(needs[need.Pod], need)
	}
	var wanted []*graph.Node
	stage, last := first, first
	for _, n := range s.HooksAt(event) {
		wanted = append(wanted, n)
		for _, need := range needs[n] {
			if !s.Hook(need.Node).Dropped() {
				wanted = append(wanted, need.Node)
				s.place(need.Node, stage, need.Ref)
			}
		}
		last = stage
		if s.place(n, stage, graph.Ref{}) && n.Awaited() {
			stage++
		}
	}
	for _, n := range wanted {
		s.until[s.survivor(n)] = last
	}
	return last
}

// place gives a stage to an object, and to what it requires, unless it has one.
func (s *staging) place(n *graph.Node, stage int, cause graph.Ref) bool {
	n = s.survivor(n)
	if _, placed := s.stage[n]; placed {
		return false
	}
	s.stage[n], s.cause[n] = stage, cause
	for _, ref := range n.Refs {
		for _, required := range ref.To.Nodes {
			if ref.Relation == graph.Requires && (s.Managed(required) || s.installs(required)) {
				s.place(required, stage, ref)
			}
		}
	}
	return true
}

// flatten edits one object, and tells in which stage it stays, if it does.
func (s *staging) flatten(n *graph.Node) (stage int, stays bool, err error) {
	if leftAlone(n) {
		stage, err = Stage(n.Object)
		return stage, true, err
	}
	for _, key := range []string{"labels", "annotations"} {
		if n.Get("metadata", key).IsNull() { // the deployer's scripts crash on a null
			n.Delete("metadata", key)
		}
	}
	hook := s.Hook(n)
	stage, placed := s.stage[n]
	switch {
	case placed:
		return s.writeStage(n, stage)
	case hook.RunsAt(hooks.Test) && !s.installs(n):
		if written, _ := n.Annotation(hooks.EventAnnotation); written != "test-success" {
			n.Annotate(hooks.EventAnnotation, string(hooks.Test)) // the deployer takes no list
		}
		return testStage, true, nil
	case s.survivor(n) != n && (hook.Managed() || s.installs(n)):
		s.record("omit", n.Object, graph.Ref{}, "its namesake stands in for it")
	default:
		s.record("omit", n.Object, graph.Ref{}, "a "+hooks.Join(hook.Events...)+" hook does not run at install")
		s.warn("left out %s: a %s hook does not run at install", n, hooks.Join(hook.Events...))
	}
	return 0, false, nil
}

func (s *staging) writeStage(n *graph.Node, proposed int) (stage int, stays bool, err error) {
	if stage, err = stageIn(n.Object, StageAnnotation, proposed); err != nil {
		return 0, false, err
	}
	if _, staged := n.Annotation(StageAnnotation); !staged {
		s.record("stage", n.Object, s.cause[n], "stage "+strconv.Itoa(stage))
	}
	n.Annotate(StageAnnotation, strconv.Itoa(stage))
	hook := s.Hook(n)
	if hook.Deletes(hooks.Succeeded) && !s.HasManagedNamesake(n) && !n.Is(graph.CRD) {
		n.Annotate(DeleteAfterAnnotation, strconv.Itoa(max(stage, s.until[n])))
	}
	if !hook.Managed() && n.Is(graph.BarePod) {
		n.Annotate(WaitAnnotation, "true")
	}
	for _, key := range []string{hooks.EventAnnotation, hooks.WeightAnnotation, hooks.PolicyAnnotation, hooks.LogAnnotation} {
		n.Delete("metadata", "annotations", key)
	}
	return stage, true, nil
}

package target

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// Marketplace flattens hooks into stages, for an installer that refuses hooks.
var Marketplace = Target{
	Name:      "marketplace",
	Installer: installer.Marketplace,
	Edits:     true,
	Piped:     true,
	Timeline:  func(t *timeline.Helm) (timeline.Timeline, error) { return timeline.NewStages(t) },
	Passes:    func(o Options) []edit.Pass { return []edit.Pass{o.nameForMarketplace, assignStages, sortStages} },
}

// testStage sorts test hooks, which get no stage, after everything else.
const testStage = math.MaxInt

// staging assigns stages. Its maps hold the one object that stays of each name.
type staging struct {
	*timeline.Helm
	script    *edit.Script
	survivors map[graph.Key]*graph.Node
	stage     map[*graph.Node]int
	cause     map[*graph.Node]graph.Ref
	until     map[*graph.Node]int // the last stage of the last event that wants it
}

// nameForMarketplace gives a name to each object that has only a generateName, on
// which Marketplace's scripts crash, and another to a Job named like Marketplace's own.
func (o Options) nameForMarketplace(t *timeline.Helm, script *edit.Script) error {
	const maxPrefix = 50 // leaves room within the 63 characters of a Job's name
	given := map[string]int{}
	for _, n := range t.Nodes {
		name := n.DisplayName()
		clashes := n.Is(graph.Job) && o.Owner.Release != "" && n.Name == o.Owner.Release+"-deployer"
		if name == "" || n.Name != "" && !clashes || timeline.LeftAlone(n) {
			continue
		}
		name = strings.TrimRight(name[:min(len(name), maxPrefix)], "-.") + o.Owner.Mark(n)
		if given[name]++; given[name] > 1 {
			name += "-" + strconv.Itoa(given[name])
		}
		if clashes {
			script.Warn("renamed %s to %s: the Marketplace deployer's own Job has that name", n, name)
		}
		script.Do(edit.Change{Action: edit.Rewrite, Object: n.Object, Detail: "named " + name},
			edit.Set{Object: n.Object, Field: manifest.Path{"metadata", "name"}, Value: manifest.Text(name)})
	}
	return nil
}

// assignStages writes a stage in the place of each hook's annotations, and leaves out what does not run at install.
func assignStages(t *timeline.Helm, script *edit.Script) error {
	s := staging{t, script, map[graph.Key]*graph.Node{}, map[*graph.Node]int{}, map[*graph.Node]graph.Ref{}, map[*graph.Node]int{}}
	for _, n := range t.Nodes {
		old := s.survivors[n.Key]
		if n.Name != "" && (old == nil || t.Ordinary(n) || !t.Ordinary(old) && !s.installs(old) && s.installs(n)) {
			s.survivors[n.Key] = n
		}
	}
	ordinary := max(timeline.OrdinaryStage, s.stageEvent(hooks.PreInstall, 1)+1)
	for _, n := range t.Nodes {
		if t.Ordinary(n) {
			s.place(n, ordinary, graph.Ref{})
		}
	}
	s.stageEvent(hooks.PostInstall, ordinary+1)

	var kept []*manifest.Object
	for _, n := range t.Nodes {
		stays, err := s.flatten(n)
		if err != nil {
			return err
		}
		if stays {
			kept = append(kept, n.Object)
		}
	}
	script.Quietly(edit.Arrange{Objects: kept})
	return nil
}

// sortStages puts the documents in order of stage, and each stage in install order.
func sortStages(t *timeline.Helm, script *edit.Script) error {
	stages := map[int][]*manifest.Object{}
	for _, n := range t.Nodes {
		stage, err := timeline.Stage(n.Object, timeline.OrdinaryStage)
		if !t.Ordinary(n) && !timeline.LeftAlone(n) {
			stage = testStage
		} else if err != nil {
			return err
		}
		stages[stage] = append(stages[stage], n.Object)
	}
	var sorted []*manifest.Object
	for _, stage := range slices.Sorted(maps.Keys(stages)) {
		sorted = append(sorted, graph.New(stages[stage], t.Options).Sorted()...)
	}
	script.Quietly(edit.Arrange{Objects: sorted})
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
	needs := map[*graph.Node][]timeline.Need{}
	for _, need := range s.Needs(timeline.Phase(event), nil) {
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
			if ref.Relation == graph.Requires && (s.Ordinary(required) || s.installs(required)) {
				s.place(required, stage, ref)
			}
		}
	}
	return true
}

// flatten adds the edits for one object, and reports whether it stays.
func (s *staging) flatten(n *graph.Node) (stays bool, err error) {
	if timeline.LeftAlone(n) {
		return true, nil
	}
	for _, key := range []string{"labels", "annotations"} {
		if n.Get("metadata", key).IsNull() { // Marketplace's scripts crash on a null
			s.script.Quietly(edit.Delete{Object: n.Object, Field: manifest.Path{"metadata", key}})
		}
	}
	hook := s.Hook(n)
	stage, placed := s.stage[n]
	switch {
	case placed:
		return true, s.writeStage(n, stage)
	case hook.RunsAt(hooks.Test) && !s.installs(n):
		if written, _ := n.Annotation(hooks.EventAnnotation); written != "test-success" { // Marketplace takes no list
			s.script.Quietly(edit.Annotate{Object: n.Object, Key: hooks.EventAnnotation, Value: string(hooks.Test)})
		}
		return true, nil
	case s.survivor(n) != n && (hook.Ordinary() || s.installs(n)):
		s.script.Do(edit.Change{Action: edit.Omit, Object: n.Object, Detail: "another object of its name stands in for it"})
	default:
		why := "a " + hooks.Join(hook.Events...) + " hook does not run at install"
		s.script.Do(edit.Change{Action: edit.Omit, Object: n.Object, Detail: why})
		s.script.Warn("left out %s: %s", n, why)
	}
	return false, nil
}

func (s *staging) writeStage(n *graph.Node, proposed int) error {
	stage, err := timeline.Stage(n.Object, proposed)
	if err != nil {
		return err
	}
	var ops []edit.Op
	annotate := func(key, value string) { ops = append(ops, edit.Annotate{Object: n.Object, Key: key, Value: value}) }
	annotate(timeline.StageAnnotation, strconv.Itoa(stage))
	hook := s.Hook(n)
	if hook.Deletes(hooks.Succeeded) && !s.HasOrdinaryTwin(n) && !n.Is(graph.CRD) {
		annotate(timeline.DeleteAfterAnnotation, strconv.Itoa(max(stage, s.until[n])))
	}
	if _, stated := n.Annotation(timeline.WaitAnnotation); !stated && !hook.Ordinary() && n.Awaited() && !timeline.HoldsStage(n) {
		annotate(timeline.WaitAnnotation, "true")
	}
	ops = append(ops, edit.AsOrdinary(n.Object)...)
	if _, staged := n.Annotation(timeline.StageAnnotation); staged {
		s.script.Quietly(ops...)
	} else {
		s.script.Do(edit.Change{Action: edit.Stage, Object: n.Object, Cause: s.cause[n], Detail: "stage " + strconv.Itoa(stage)}, ops...)
	}
	return nil
}

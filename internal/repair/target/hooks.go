package target

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// This file repairs the chart's own hooks, for the targets that write Helm's annotations.

// lateNeeds returns what the pods of an event miss, but for what the user has exempted.
func lateNeeds(t *timeline.Helm, event hooks.Event) []timeline.Need {
	needs := t.Needs(timeline.Phase(event), func(pod *graph.Node) bool { return !timeline.LeftAlone(pod) })
	return slices.DeleteFunc(needs, func(need timeline.Need) bool { return !need.Late || timeline.LeftAlone(need.Node) })
}

// repairHooks returns a pass for each event, which brings the chart's own hooks
// in time for its pods. A hook of other events stays as it is: at one more event,
// its delete policy would remove whatever has its name then.
func repairHooks(events ...hooks.Event) []edit.Pass {
	passes := make([]edit.Pass, len(events))
	for i, event := range events {
		passes[i] = func(t *timeline.Helm, script *edit.Script) error {
			m := newMover(t, script)
			for _, need := range lateNeeds(t, event) {
				if m.hook(need.Node).RunsAt(event) {
					m.moveAhead(need)
				}
			}
			return nil
		}
	}
	return passes
}

// A mover writes the edits that move hooks, and remembers where it has put each.
type mover struct {
	*timeline.Helm
	script *edit.Script
	moved  map[*graph.Node]hooks.Hook
}

func newMover(t *timeline.Helm, script *edit.Script) mover {
	return mover{t, script, map[*graph.Node]hooks.Hook{}}
}

// hook returns what an object will be once the edits so far are applied.
func (m mover) hook(n *graph.Node) hooks.Hook {
	if hook, ok := m.moved[n]; ok {
		return hook
	}
	return m.Hook(n)
}

func (m mover) turn(n *graph.Node) hooks.Turn {
	turn := m.Turn(n)
	turn.Weight = m.hook(n).Weight
	return turn
}

// moveAhead lowers a hook that would run after the pod that needs it.
func (m mover) moveAhead(need timeline.Need) {
	n, pod := need.Node, need.Pod
	if cmp.Or(m.turn(n).Compare(m.turn(pod)), cmp.Compare(n.Index, pod.Index)) > 0 {
		m.lower(n, weight.Add(m.hook(pod).Weight, weight.Base(m.Options, n)), need.Ref)
	}
}

// lower moves a hook forward, and keeps what it requires ahead of it.
func (m mover) lower(n *graph.Node, to int, cause graph.Ref) {
	hook := m.hook(n)
	if !m.Movable(n) || to >= hook.Weight {
		return
	}
	m.script.Do(edit.Change{Action: edit.LowerWeight, Object: n.Object, Cause: cause, Detail: fmt.Sprintf("weight %d instead of %d", to, hook.Weight)},
		edit.Annotate{Object: n.Object, Key: hooks.WeightAnnotation, Value: strconv.Itoa(to)})
	hook.Weight = to
	m.moved[n] = hook
	m.lowerRequired(n, hook)
}

// lowerRequired moves the hooks that n cannot be created without, such as a
// binding's role, ahead of the hook that n is or that copies it.
func (m mover) lowerRequired(n *graph.Node, hook hooks.Hook) {
	turn := hooks.Turn{Weight: hook.Weight, Name: n.Name, Kind: n.Kind}
	for _, ref := range n.Refs {
		for _, required := range ref.To.Nodes {
			if ref.Relation == graph.Requires && m.hook(required).RunsAt(hook.Events...) && m.turn(required).Compare(turn) > 0 {
				gap := min(weight.Base(m.Options, required)-weight.Base(m.Options, n), -1)
				m.lower(required, weight.Add(hook.Weight, gap), ref)
			}
		}
	}
}

package plan

import (
	"fmt"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
)

// repairHooks brings the chart's own hooks in time for the pods of an event. It
// returns the late needs for managed objects, which are the target's to meet.
func (p *planner) repairHooks(event hooks.Event) []Need {
	var managed []Need
	for _, need := range p.needsOf(event, func(pod *graph.Node) bool { return !leftAlone(pod) }) {
		n := need.Node
		switch {
		case !need.Late || leftAlone(n):
		case p.Managed(n):
			managed = append(managed, need)
		case p.Hook(n).RunsAt(event) || p.addEvent(need):
			if p.compare(n, need.Pod) > 0 {
				p.lower(n, sum(p.Hook(need.Pod).Weight, p.baseWeight(n)), need.Ref)
			}
		}
	}
	return managed
}

// Movable reports whether a repair may lower the hook's weight.
func (t *Timeline) Movable(n *graph.Node) bool {
	return t.entries[n.Index].carrier == n.Object && len(n.Pods) == 0 && !leftAlone(n) && !t.Hook(n).Dropped()
}

// Repeatable reports whether a repair may create the hook at one more event.
func (t *Timeline) Repeatable(n *graph.Node) bool {
	return t.Movable(n) && n.Key.Stateless() && !t.HasManagedNamesake(n)
}

// addEvent makes a hook of other events run at this one too. The hook is not
// left over from an earlier event, or the need would not be late, so no value
// that is in use is generated anew.
func (p *planner) addEvent(need Need) bool {
	n, hook := need.Node, &p.entries[need.Node.Index].hook
	// Without server-side apply, Helm cannot create what is still there.
	collides := p.options.ClientSide && !hook.Deletes(hooks.BeforeCreation) && !hook.Deletes(hooks.Succeeded)
	if !p.Repeatable(n) || collides {
		return false
	}
	written, _ := n.Annotation(hooks.EventAnnotation)
	n.Annotate(hooks.EventAnnotation, written+","+string(need.Event))
	hook.Events = append(hook.Events, need.Event)
	p.record("add-event", n.Object, need.Ref, "also a "+string(need.Event)+" hook")
	return true
}

// lower moves a hook forward, and keeps what it requires ahead of it.
func (p *planner) lower(n *graph.Node, weight int, cause graph.Ref) {
	hook := &p.entries[n.Index].hook
	if !p.Movable(n) || weight >= hook.Weight {
		return
	}
	p.record("lower-weight", n.Object, cause, fmt.Sprintf("weight %d instead of %d", weight, hook.Weight))
	hook.Weight = weight
	n.Annotate(hooks.WeightAnnotation, strconv.Itoa(weight))
	p.lowerRequired(n, *hook)
}

// lowerRequired moves the hooks that n cannot be created without, such as a
// binding's role, ahead of the hook that n is or that copies it.
func (p *planner) lowerRequired(n *graph.Node, hook hooks.Hook) {
	turn := hooks.Turn{Weight: hook.Weight, Name: n.Name, Kind: n.Kind}
	for _, ref := range n.Refs {
		for _, required := range ref.To.Nodes {
			if ref.Relation == graph.Requires && p.Hook(required).RunsAt(hook.Events...) && p.turn(required).Compare(turn) > 0 {
				p.lower(required, sum(hook.Weight, min(p.baseWeight(required)-p.baseWeight(n), -1)), ref)
			}
		}
	}
}

// causes returns the objects of the needs, and the first reference to each.
func causes(needs []Need) ([]*graph.Node, map[*graph.Node]graph.Ref) {
	var nodes []*graph.Node
	refs := map[*graph.Node]graph.Ref{}
	for _, need := range needs {
		if _, seen := refs[need.Node]; !seen {
			nodes, refs[need.Node] = append(nodes, need.Node), need.Ref
		}
	}
	return nodes, refs
}

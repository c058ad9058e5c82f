package target

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// lendRights gives pre-install pods their rights through renamed copies, which go when the hooks end.
//
// A lasting copy of a binding would outlive a failed hook. The retry could then not bind another
// role, since a roleRef cannot change, and if the retry dropped the binding, its rights would stay.
func (o Options) lendRights(t *timeline.Helm, script *edit.Script) error {
	if o.Can(installer.WritesToCluster) || !o.Can(installer.AppliesServerSide) {
		return nil // these make no lasting copy of a binding
	}
	needs := o.lendable(t)
	bindings, cause := timeline.Causes(needs)

	// To Helm, the retry of a failed install is an upgrade.
	atUpgrade := neededAtInstall(t, func(pod *graph.Node) bool { return t.Hook(pod).RunsAt(hooks.PreUpgrade) })
	nodes := slices.Clone(bindings)
	events := map[*graph.Node][]hooks.Event{}
	renamedRole := map[*graph.Node]*graph.Node{}
	for _, binding := range bindings {
		events[binding] = []hooks.Event{hooks.PreInstall}
		ref, inChart := roleRef(binding)
		if inChart && !canRename(t, ref) {
			continue // only an admin could bind it at an upgrade that it is missing from
		}
		if atUpgrade[binding] {
			events[binding] = append(events[binding], hooks.PreUpgrade)
		}
		if inChart {
			role := ref.To.Nodes[0]
			if events[role] == nil {
				nodes, cause[role] = append(nodes, role), ref
			}
			events[role] = timeline.Union(events[role], events[binding])
			renamedRole[binding] = role
		}
	}

	nameOf := func(n *graph.Node) manifest.Value {
		return manifest.Text(timeline.CopyName(n, strings.TrimPrefix(o.Owner.Mark(n), "-")))
	}
	scale := weight.Scale{Order: t.Options, PartsFirst: true}
	weights := scale.Weigh(nodes).Below(weight.Deadline(t, needs))
	m := newMover(t, script)
	for _, n := range graph.ByClass(nodes) {
		hook := hooks.Hook{Events: events[n], Weight: weights[n]}
		made := copies.Copy{Of: n, Fate: copies.Renamed, Hook: hook, Owner: o.Owner, Cause: cause[n]}.Make(script)
		script.Quietly(edit.Set{Object: made, Field: manifest.Path{"metadata", "name"}, Value: nameOf(n)})
		if role := renamedRole[n]; role != nil {
			script.Quietly(edit.Set{Object: made, Field: manifest.Path{"roleRef", "name"}, Value: nameOf(role)})
		}
		script.Quietly(edit.Add{Object: made})
		m.lowerRequired(n, hook)
	}
	return nil
}

// lendable returns the late needs for bindings that would else get a lasting copy, and that no pod needs after the hooks.
func (o Options) lendable(t *timeline.Helm) []timeline.Need {
	forSurvivor := neededAtInstall(t, t.Outlives)
	return slices.DeleteFunc(lateNeeds(t, hooks.PreInstall), func(need timeline.Need) bool {
		n := need.Node
		wouldLast := (o.Owner.Known() || timeline.Kept(n)) && !bindsAggregatedRole(n)
		return n.Class() != graph.Bindings || !t.Copyable(n, hooks.PreInstall) || !wouldLast || forSurvivor[n]
	})
}

// neededAtInstall returns what some of the pre-install pods need.
func neededAtInstall(t *timeline.Helm, chosen func(pod *graph.Node) bool) map[*graph.Node]bool {
	needed := map[*graph.Node]bool{}
	include := func(pod *graph.Node) bool { return !timeline.LeftAlone(pod) && chosen(pod) }
	for _, need := range t.Needs(timeline.Phase(hooks.PreInstall), include) {
		needed[need.Node] = true
	}
	return needed
}

// roleRef returns a binding's reference to its role, if the chart has that.
func roleRef(binding *graph.Node) (ref graph.Ref, inChart bool) {
	for _, ref := range binding.Refs {
		if ref.Relation == graph.Requires && ref.To.Key.Class() == graph.Roles && len(ref.To.Nodes) > 0 {
			return ref, true
		}
	}
	return graph.Ref{}, false
}

// bindsAggregatedRole reports whether a binding's role is one of the chart's that gets no lasting copy.
func bindsAggregatedRole(binding *graph.Node) bool {
	ref, inChart := roleRef(binding)
	return inChart && !ref.To.Nodes[0].Get("aggregationRule").IsNull()
}

// canRename reports whether a reference leads to one role, which is ordinary and no hook's twin.
func canRename(t *timeline.Helm, ref graph.Ref) bool {
	return len(ref.To.Nodes) == 1 && t.Copyable(ref.To.Nodes[0], hooks.PreInstall)
}

package target

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// Helm4 adds hook copies of ordinary objects. The objects themselves stay as
// they are: made hooks, they would be deleted by the next upgrade.
var Helm4 = Target{
	Name:      "helm4",
	Installer: installer.Helm4,
	Edits:     true,
	Scoped:    true,
	Timeline:  func(t *timeline.Helm) (timeline.Timeline, error) { return timeline.Helm4{Helm: t}, nil },
	Empty:     "# This release has no objects.\n", // Helm 4 takes no output for a failure
	Passes: func(o Options) []edit.Pass {
		return append(repairHooks(hooks.Events()...), o.lendRights, o.addCopies)
	},
}

// A copier writes the edits that add copies.
type copier struct {
	mover
	options Options
	scale   weight.Scale
	fates   map[*graph.Node]copies.Fate // at pre-install, of the objects that have been judged
}

func (o Options) addCopies(t *timeline.Helm, script *edit.Script) error {
	c := copier{newMover(t, script), o, weight.Scale{Order: t.Options, PartsFirst: true}, map[*graph.Node]copies.Fate{}}
	atInstall := c.copyable(hooks.PreInstall)
	if o.Can(installer.WritesToCluster) {
		// Helm could not apply an aggregated role's rules over those that a controller has filled in.
		atInstall = slices.DeleteFunc(atInstall, func(need timeline.Need) bool {
			c.fates[need.Node] = copies.None
			return need.Node.Get("aggregationRule").IsNull()
		})
	}
	c.decideFates(atInstall)
	c.copyNeeded(atInstall, func(n *graph.Node) copies.Fate { return c.fates[n] })
	if o.Can(installer.CopiesIfAbsent) {
		c.copyNeeded(c.mayBeNew(), func(*graph.Node) copies.Fate { return copies.Temporary })
	}
	c.copyNeeded(c.copyable(hooks.PostDelete), func(*graph.Node) copies.Fate { return copies.Temporary })
	if o.Scope != ScopeNeeded && o.Can(installer.AppliesServerSide) {
		c.copyRest()
	}
	return nil
}

// copyable returns the late needs of an event that a copy can meet.
func (c copier) copyable(event hooks.Event) []timeline.Need {
	return slices.DeleteFunc(lateNeeds(c.Helm, event), func(need timeline.Need) bool { return !c.Copyable(need.Node, event) })
}

// mayBeNew returns the needs of pre-upgrade pods for ordinary objects. They are
// missing if they are new in the upgrade, or if the install failed.
func (c copier) mayBeNew() []timeline.Need {
	needs := c.Needs(timeline.Phase(hooks.PreUpgrade), func(pod *graph.Node) bool { return !timeline.LeftAlone(pod) && !c.Outlives(pod) })
	return slices.DeleteFunc(needs, func(need timeline.Need) bool { return !c.Copyable(need.Node, hooks.PreUpgrade) })
}

// decideFates chooses the kind of pre-install copy for each needed object.
func (c copier) decideFates(needs []timeline.Need) {
	onlyIfAbsent := c.options.Can(installer.CopiesIfAbsent)
	forSurvivor := neededAtInstall(c.Helm, c.Outlives)
	forOther := neededAtInstall(c.Helm, func(pod *graph.Node) bool { return !c.Outlives(pod) })
	nodes, _ := timeline.Causes(needs)
	for _, n := range graph.ByClass(nodes) {
		mustLast := (timeline.Kept(n) && !onlyIfAbsent) || forSurvivor[n]
		switch {
		case c.canLast(n) && (mustLast || c.options.Owner.Known()):
			c.fates[n] = copies.Lasting
		case c.options.Told.Adopts() && !onlyIfAbsent:
			c.fates[n] = copies.None
			c.script.Warn("%s gets no copy: Helm may adopt an object of that name, which a temporary copy would delete", n)
		case !mustLast, forOther[n] && !timeline.Kept(n) && c.options.Can(installer.AppliesServerSide):
			c.fates[n] = copies.Temporary
		default:
			// A temporary copy would delete what an earlier release kept, or
			// take an account away from under a running pod.
			c.fates[n] = copies.None
		}
	}
}

// canLast reports whether Helm can apply the object over a copy of it.
func (c copier) canLast(n *graph.Node) bool {
	switch {
	case !c.options.Can(installer.AppliesServerSide):
		return false
	case n.Is(graph.ClusterRole): // a controller takes over the rules
		return n.Get("aggregationRule").IsNull()
	case n.Is(graph.ServiceAccount): // OpenShift adds to these lists
		return len(n.Get("imagePullSecrets").Items())+len(n.Get("secrets").Items()) == 0
	}
	// Only an admin may bind a role that is missing, and a token goes with its account.
	for _, ref := range n.Refs {
		if ref.Relation == graph.Requires && len(ref.To.Nodes) > 0 && !slices.ContainsFunc(ref.To.Nodes, c.lasts) {
			return false
		}
	}
	return true
}

// lasts reports whether the object, or a copy of it, is there after the pre-install hooks.
func (c copier) lasts(n *graph.Node) bool {
	hook := c.Hook(n)
	return c.fates[n] == copies.Lasting || timeline.Preinstalled(n) || hook.RunsAt(hooks.PreInstall) && !hook.Deletes(hooks.Succeeded)
}

// copyNeeded adds copies ahead of the pods of one event that need them.
func (c copier) copyNeeded(needs []timeline.Need, fateOf func(*graph.Node) copies.Fate) {
	needs = slices.DeleteFunc(needs, func(need timeline.Need) bool { return fateOf(need.Node) == copies.None })
	nodes, cause := timeline.Causes(needs)
	weights := c.scale.Weigh(nodes).Below(weight.Deadline(c.Helm, needs))
	for _, n := range graph.ByClass(nodes) {
		hook := hooks.Hook{Events: []hooks.Event{hooks.Event(needs[0].Phase)}, Weight: weights[n]}
		c.script.Quietly(edit.Add{Object: c.copyOf(n, fateOf(n), hook, cause[n])})
		c.lowerRequired(n, hook)
	}
}

func (c copier) copyOf(n *graph.Node, fate copies.Fate, hook hooks.Hook, cause graph.Ref) *manifest.Object {
	made := copies.Copy{Of: n, Fate: fate, Hook: hook, Owner: c.options.Owner, Cause: cause, Hidden: c.options.Told.HideSecret}
	// Marked as the release's, someone's object would go with the uninstall of a
	// failed install, which from Helm 4.3 on spares what the release never took.
	if c.options.Told.TakeOwnership && fate == copies.Lasting {
		made.Owner = copies.Owner{}
	}
	o := made.Make(c.script)
	// Helm makes it immutable when it applies the original. Until then a retry can correct it.
	mayExist := c.options.Told.Adopts() || timeline.Kept(n)
	if fate == copies.Lasting && !mayExist && (n.Is(graph.Secret) || n.Is(graph.ConfigMap)) {
		c.script.Quietly(edit.Delete{Object: o, Field: manifest.Path{"immutable"}})
	}
	return o
}

// copyRest adds lasting copies of the RBAC and accounts that no hook needs.
// They run after the chart's own hooks, so a failed migration leaves none behind.
// A kept object gets none: an earlier release may have left it, in use.
func (c copier) copyRest() {
	var nodes []*graph.Node
	seen := map[graph.Key]bool{}
	for _, n := range graph.ByClass(c.Nodes) {
		_, needed := c.fates[n]
		if (n.Key.IsAccess() || n.Is(graph.SCC)) && !needed && !timeline.Kept(n) && !seen[n.Key] && c.Copyable(n, hooks.PreInstall) && c.canLast(n) {
			nodes, c.fates[n], seen[n.Key] = append(nodes, n), copies.Lasting, true
		}
	}
	if c.options.Scope != ScopeAll && crowdsRecord(c.Documents, nodes) {
		c.script.Warn("only what hooks need is copied: copies of %d more objects could make the release too large for Helm to store. "+
			"Pass --scope needed to silence this, or --scope all to copy them", len(nodes))
		return
	}
	weights := c.scale.Weigh(nodes).Above(weight.Heaviest(c.Helm, hooks.PreInstall))
	// Helm creates a run of objects of one kind concurrently.
	slices.SortStableFunc(nodes, func(a, b *graph.Node) int {
		return cmp.Or(cmp.Compare(weights[a], weights[b]), cmp.Compare(a.Kind, b.Kind))
	})
	c.addInLists(nodes, weights)
}

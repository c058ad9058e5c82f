package plan

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
)

// helm4 adds hook copies of managed objects. The objects themselves stay as
// they are: made hooks, they would be deleted by the next upgrade.
func (p *planner) helm4() {
	late := map[hooks.Event][]Need{}
	for _, event := range hooks.Events() {
		late[event] = slices.DeleteFunc(p.repairHooks(event), func(need Need) bool { return !p.Copyable(need.Node, event) })
	}
	fates := p.installFates(late[hooks.PreInstall])
	p.copyNeeded(late[hooks.PreInstall], hooks.PreInstall, func(n *graph.Node) fate { return fates[n] })
	p.copyNeeded(late[hooks.PostDelete], hooks.PostDelete, func(*graph.Node) fate { return temporary })
	if !p.options.NeededOnly && !p.options.ClientSide {
		p.copyRest(fates)
	}
}

// installFates decides which kind of pre-install copy each needed object gets.
func (p *planner) installFates(needs []Need) map[*graph.Node]fate {
	neededBy := func(include func(*graph.Node) bool) map[*graph.Node]graph.Ref {
		_, refs := causes(p.needsOf(hooks.PreInstall, func(pod *graph.Node) bool { return !leftAlone(pod) && include(pod) }))
		return refs
	}
	forSurvivor := neededBy(p.Outlives)
	forOther := neededBy(func(pod *graph.Node) bool { return !p.Outlives(pod) })

	nodes, _ := causes(needs)
	underKept := map[*graph.Node]bool{} // a kept binding lasts only if its role does
	for _, need := range needs {
		underKept[need.Node] = underKept[need.Node] || need.Ref.Relation == graph.Requires && Kept(need.Ref.From)
	}
	fates := make(map[*graph.Node]fate, len(nodes))
	for _, n := range byClass(nodes) {
		_, survivor := forSurvivor[n]
		_, other := forOther[n]
		mustLast := Kept(n) || survivor
		switch {
		case p.canLast(n, fates) && (mustLast || underKept[n] || p.ownerKnown()):
			fates[n] = lasting
		case !mustLast, other && !Kept(n) && !p.options.ClientSide:
			fates[n] = temporary
		default:
			// A temporary copy would delete what an earlier release kept, or
			// take an account away from under a running pod.
			fates[n] = uncopied
		}
	}
	return fates
}

// canLast reports whether Helm can apply the object over a copy of it.
func (p *planner) canLast(n *graph.Node, fates map[*graph.Node]fate) bool {
	switch {
	case p.options.ClientSide:
		return false
	case n.Is(graph.ClusterRole): // a controller takes over the rules
		return n.Get("aggregationRule").IsNull()
	case n.Is(graph.ServiceAccount): // OpenShift adds to these lists
		return len(n.Get("imagePullSecrets").Items())+len(n.Get("secrets").Items()) == 0
	}
	// Only an admin may bind a role that is missing, and a token goes with its account.
	for _, ref := range n.Refs {
		if ref.Relation != graph.Requires || len(ref.To.Nodes) == 0 {
			continue
		}
		if !slices.ContainsFunc(ref.To.Nodes, func(required *graph.Node) bool {
			hook := p.Hook(required)
			return fates[required] == lasting || hook.RunsAt(hooks.PreInstall) && !hook.Deletes(hooks.Succeeded)
		}) {
			return false
		}
	}
	return true
}

// copyNeeded adds copies ahead of the pods that need them.
func (p *planner) copyNeeded(needs []Need, event hooks.Event, fateOf func(*graph.Node) fate) {
	needs = slices.DeleteFunc(needs, func(need Need) bool { return fateOf(need.Node) == uncopied })
	nodes, cause := causes(needs)
	weight := p.weigh(nodes).below(p.deadline(needs))
	for _, n := range byClass(nodes) {
		hook := hooks.Hook{Events: []hooks.Event{event}, Weight: weight[n]}
		p.add(p.copyOf(n, fateOf(n), hook, cause[n]))
		p.lowerRequired(n, hook)
	}
}

// copyRest adds lasting copies of the RBAC and accounts that no hook needs.
// They run after the chart's own hooks, so a failed migration strands none.
func (p *planner) copyRest(fates map[*graph.Node]fate) {
	var nodes []*graph.Node
	seen := map[graph.Key]bool{}
	for _, n := range byClass(p.Nodes) {
		_, needed := fates[n]
		if (n.Key.IsAccess() || n.Is(graph.SCC)) && !needed && !seen[n.Key] && p.Copyable(n, hooks.PreInstall) && p.canLast(n, fates) {
			nodes, fates[n], seen[n.Key] = append(nodes, n), lasting, true
		}
	}
	weight := p.weigh(nodes).above(p.heaviest(hooks.PreInstall))
	// Helm creates a run of objects of one kind concurrently.
	slices.SortStableFunc(nodes, func(a, b *graph.Node) int {
		return cmp.Or(cmp.Compare(weight[a], weight[b]), cmp.Compare(a.Kind, b.Kind))
	})
	p.addBatched(nodes, weight)
}

// byClass returns the objects in an order in which each follows what it requires.
func byClass(nodes []*graph.Node) []*graph.Node {
	var classes [graph.Rest + 1][]*graph.Node
	for _, n := range nodes {
		class := n.Class()
		if n.IsToken() {
			class = graph.Rest
		}
		classes[class] = append(classes[class], n)
	}
	return slices.Concat(classes[:]...)
}

package plan

import (
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
)

// annotate turns RBAC, accounts and what pre-install pods need into hooks, in place.
func (p *planner) annotate() {
	eligible := func(n *graph.Node) bool {
		return p.Managed(n) && n.Key.Stateless() && !leftAlone(n) && !p.HasHookNamesake(n, hooks.Events()...)
	}
	needs := slices.DeleteFunc(p.repairHooks(hooks.PreInstall), func(need Need) bool { return !eligible(need.Node) })
	nodes, cause := causes(needs)
	for _, n := range p.Nodes {
		if _, needed := cause[n]; !needed && !p.options.NeededOnly && n.Key.IsAccess() && eligible(n) {
			nodes = append(nodes, n)
		}
	}
	weight := p.weigh(nodes).below(p.deadline(needs))
	for _, n := range nodes {
		hook := hooks.Hook{Events: []hooks.Event{hooks.PreInstall}, Weight: weight[n]}
		writeHook(n.Object, hook)
		p.entries[n.Index].hook = hooks.Parse(n.Annotation)
		p.record("annotate", n.Object, cause[n], describe(hook))
	}
	for _, need := range needs {
		p.lowerRequired(need.Node, p.Hook(need.Node))
	}
	for _, event := range hooks.Events()[1:] {
		p.repairHooks(event)
	}
	p.order()
}

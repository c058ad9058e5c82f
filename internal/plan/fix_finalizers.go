package plan

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// fixFinalizers lets the roles that update RESOURCE.GROUP update its finalizers.
// It reports whether there is such a role. If workloads hold some of them, only
// those gain the right: the others are meant for people.
func (p *planner) fixFinalizers(resourceGroup string) bool {
	p.survey()
	resource, group, _ := strings.Cut(resourceGroup, ".")
	update := graph.Right{Verb: "update", Group: group, Resource: resource}

	roles := slices.DeleteFunc(slices.Clone(p.Nodes), func(n *graph.Node) bool {
		return n.Class() != graph.Roles || !reach(n, update, "").grants()
	})
	held := p.heldByWorkloads()
	if slices.ContainsFunc(roles, func(n *graph.Node) bool { return held[n] }) {
		roles = slices.DeleteFunc(roles, func(n *graph.Node) bool { return !held[n] })
	}
	for _, role := range roles {
		wanted := reach(role, update, "")
		if leftAlone(role) || reach(role, update, "finalizers").covers(wanted) {
			continue
		}
		rule := manifest.Map().
			With("apiGroups", texts(group)).
			With("resources", texts(resource+"/finalizers")).
			With("verbs", texts("update"))
		if !wanted.everyName {
			rule = rule.With("resourceNames", texts(wanted.names...))
		}
		role.Append(manifest.Path{"rules"}, rule)
		p.record("fix", role.Object, graph.Ref{From: role, Field: wanted.rule}, "may update "+resource+"/finalizers")
	}
	return len(roles) > 0
}

// An extent is the objects on which a role grants a right.
type extent struct {
	everyName bool
	names     []string
	rule      manifest.Path // one that grants it
}

func (e extent) grants() bool { return e.rule != nil }

func (e extent) covers(other extent) bool {
	return e.everyName || !other.everyName && !slices.ContainsFunc(other.names, func(name string) bool { return !slices.Contains(e.names, name) })
}

func reach(role *graph.Node, right graph.Right, subresource string) extent {
	var e extent
	for path, rule := range role.Rules() {
		rights := graph.Rights{}
		if rights.Add(rule); rights.Allow(right, subresource) {
			names := rule.Get("resourceNames").Texts()
			e = extent{e.everyName || len(names) == 0, append(e.names, names...), path}
		}
	}
	return e
}

// heldByWorkloads returns the objects that come with the accounts of pods.
func (p *planner) heldByWorkloads() map[*graph.Node]bool {
	held, seen := map[*graph.Node]bool{}, map[*graph.Target]bool{}
	var visit func(*graph.Target)
	visit = func(t *graph.Target) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, n := range t.Nodes {
			held[n] = true
		}
		for ref := range t.Onward() {
			if ref.Relation != graph.Follows {
				visit(ref.To)
			}
		}
	}
	for _, n := range p.Nodes {
		for _, pod := range n.Pods {
			visit(pod.Account.To)
		}
	}
	return held
}

func texts(values ...string) manifest.Value {
	items := make([]manifest.Value, len(values))
	for i, v := range values {
		items[i] = manifest.Text(v)
	}
	return manifest.List(items...)
}

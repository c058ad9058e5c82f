package fix

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// exclusiveAccess returns the accounts, bindings and roles that serve the Jobs
// and nothing else. Each round takes what only the rounds before it use.
func exclusiveAccess(t *timeline.Helm, jobs []*graph.Node) []*graph.Node {
	own := map[*graph.Node]bool{}
	for _, job := range jobs {
		own[job] = true
	}
	take := func(class graph.Class, exclusive func(*graph.Node) bool) {
		for _, n := range t.Nodes {
			mayBeHook := t.Ordinary(n) && !timeline.Kept(n) && !timeline.LeftAlone(n) && n.List == nil && len(t.Twins(n)) == 1
			if n.Class() == class && mayBeHook && exclusive(n) {
				own[n] = true
			}
		}
	}
	accounts := usedOnlyBy(t, own)
	take(graph.Accounts, func(n *graph.Node) bool { return accounts[n] && n.Name != "default" })
	take(graph.Bindings, func(n *graph.Node) bool { return bindsOnly(t, n, own) })
	roles, aggregated := usedOnlyBy(t, own), t.Aggregated()
	take(graph.Roles, func(n *graph.Node) bool { return roles[n] && !aggregated[n] })
	return slices.DeleteFunc(graph.ByClass(t.Nodes), func(n *graph.Node) bool { return !own[n] || !n.Key.IsAccess() })
}

// usedOnlyBy returns the objects that some of the users need, and that nothing else refers to.
func usedOnlyBy(t *timeline.Helm, users map[*graph.Node]bool) map[*graph.Node]bool {
	exclusive := map[*graph.Node]bool{}
	for _, user := range t.Nodes {
		for _, ref := range user.Refs {
			ours := users[user] && (ref.Relation == graph.Uses || ref.Relation == graph.Requires)
			for _, n := range ref.To.Nodes {
				soFar, seen := exclusive[n]
				exclusive[n] = ours && (soFar || !seen)
			}
		}
	}
	return exclusive
}

// bindsOnly reports whether a binding has subjects, and each is one of the accounts.
func bindsOnly(t *timeline.Helm, binding *graph.Node, accounts map[*graph.Node]bool) bool {
	count := 0
	for _, s := range binding.Subjects() {
		if named := t.Accounts(s); len(named) == 1 && accounts[named[0]] {
			count++
		}
	}
	return count > 0 && count == len(binding.Get("subjects").Items())
}

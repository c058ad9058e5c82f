package timeline

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
)

// This file tells which changes to Helm's timeline lose nothing. Repairs keep
// to them, and rules offer no others as cures.

// Movable reports whether the hook may get a lower weight.
func (t *Helm) Movable(n *graph.Node) bool {
	return t.entries[n.Index].carrier == n.Object && len(n.Pods) == 0 && !LeftAlone(n) && !t.Hook(n).Dropped()
}

// Repeatable reports whether the hook may be created at one more event.
func (t *Helm) Repeatable(n *graph.Node) bool {
	return t.Movable(n) && n.Key.Stateless() && !t.HasOrdinaryNamesake(n)
}

// Copyable reports whether a hook may stand in for the object at the event.
func (t *Helm) Copyable(n *graph.Node, event hooks.Event) bool {
	return t.Ordinary(n) && n.Key.Stateless() && n.Name != "" && !LeftAlone(n) &&
		!t.InOwnNamespace(n) && !t.HasHookNamesake(n, event)
}

// Renamable returns the ordinary Secret or ConfigMap that a renamed copy can
// replace in the reference, or nil.
func (t *Helm) Renamable(ref graph.Ref) *graph.Node {
	if t.Outlives(ref.From) || LeftAlone(ref.From) { // the copy would go while the pod still runs
		return nil
	}
	var found *graph.Node
	for _, n := range ref.To.Nodes {
		usable := t.Ordinary(n) && (n.Is(graph.Secret) || n.Is(graph.ConfigMap)) && !n.IsToken() && !LeftAlone(n) && !t.InOwnNamespace(n)
		if usable && (found == nil || n.Key == ref.To.Key) {
			found = n
		}
	}
	return found
}

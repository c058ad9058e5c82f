package timeline

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file tells which changes to Helm's timeline lose nothing. Repairs keep
// to them, and rules offer no others as cures.

// Movable reports whether the hook may get a lower weight.
func (t *Helm) Movable(n *graph.Node) bool {
	return t.entries[n.Index].carrier == n.Object && len(n.Pods) == 0 && !LeftAlone(n) && !t.Hook(n).Dropped()
}

// Copyable reports whether a hook may stand in for the object at the event.
func (t *Helm) Copyable(n *graph.Node, event hooks.Event) bool {
	return t.Ordinary(n) && n.Key.Stateless() && n.Name != "" && !LeftAlone(n) &&
		!t.InOwnNamespace(n) && !t.HasHookTwin(n, event)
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

// Patchable reports whether a chart can meet a need with a renamed copy that it makes itself.
func (t *Helm) Patchable(need Need) bool {
	n, hook := need.Node, t.Hook(need.Pod)
	copyable := n.Is(graph.Secret) && !n.IsToken() || n.Is(graph.ConfigMap) || n.Key.IsAccess() || n.Kind == "PriorityClass"
	return copyable && t.Ordinary(n) && !LeftAlone(n) && !t.Outlives(need.Pod) && hook.RunsAt(hooks.PreInstall, hooks.PreUpgrade, hooks.PostDelete) &&
		(need.Phase != Phase(hooks.PreUpgrade) || hook.RunsAt(hooks.PreInstall) || t.Patched(need.Pod))
}

// CreatableEarly reports whether the object of a need may be created before its
// time, for Helm to adopt.
func (t *Helm) CreatableEarly(need Need) bool {
	n, event := need.Node, hooks.Event(need.Phase)
	return comesFirst(need.Phase) && t.Ordinary(n) && n.Name != "" && !LeftAlone(n) && !LeftAlone(need.Pod) && !t.HasHookTwin(n, event)
}

// StandInEarly reports whether a hook that comes too late may be created once before its time, if it
// is absent. Helm must be willing to delete that and create its own, and no pod may go on using the first.
func (t *Helm) StandInEarly(need Need) bool {
	hook := t.Hook(need.Node)
	replaced := !hook.Dropped() && hook.Deletes(hooks.BeforeCreation)
	return comesFirst(need.Phase) && need.Late && need.Node.Key.Stateless() && replaced && !t.Outlives(need.Pod)
}

// After returns the event that follows the objects in the command that starts with another.
func After(first hooks.Event) hooks.Event {
	return hooks.Event(strings.Replace(string(first), "pre-", "post-", 1))
}

// StandInServes reports whether `hookorder helm` meets a late need, in one way or another.
func (t *Helm) StandInServes(need Need) bool {
	return t.CreatableEarly(need) || t.StandInEarly(need) || need.Phase == Phase(hooks.PostDelete) && t.Copyable(need.Node, hooks.PostDelete)
}

// comesFirst reports whether the phase is the first of a Helm command, so that one can act before it.
func comesFirst(phase Phase) bool {
	return slices.Contains([]hooks.Event{hooks.PreInstall, hooks.PreUpgrade, hooks.PreDelete}, hooks.Event(phase))
}

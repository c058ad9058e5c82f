package timeline

import (
	"maps"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file compares a revision with the one that it upgrades.

// After returns the timeline of an upgrade from a previous revision.
func (t *Helm) After(previous *Helm) *Helm {
	upgrade := *t
	upgrade.Previous = previous
	return &upgrade
}

// before returns what the previous revision has left in the cluster under n's name, or nil.
func (t *Helm) before(n *graph.Node) *graph.Node {
	twins := t.Previous.Find(n.Key)
	if i := slices.IndexFunc(twins, t.Previous.Ordinary); i >= 0 {
		return twins[i]
	}
	if i := slices.IndexFunc(twins, func(m *graph.Node) bool {
		hook := t.Previous.Hook(m)
		return hook.RunsAt(precedes[hooks.PreRollback]...) && (!hook.Deletes(hooks.Succeeded) || m.Is(graph.CRD))
	}); i >= 0 {
		return twins[i]
	}
	return nil
}

// isNew reports whether an object that an earlier event would have made is absent when the upgrade begins.
func (t *Helm) isNew(n *graph.Node) bool {
	if t.Previous == nil {
		return false
	}
	mayHaveStayed := t.Previous.HooksUnknown && t.Hook(n).RunsAt(precedes[hooks.PreRollback]...) && !t.Hook(n).Deletes(hooks.Succeeded)
	return t.before(n) == nil && !mayHaveStayed
}

// A Key is an entry of a Secret or ConfigMap that a pod reads.
type Key struct {
	Name string
	Node *graph.Node
	Ref  graph.Ref
}

// NewKeys returns the keys without which a pre-upgrade pod cannot start, and that only this revision has.
func (t *Helm) NewKeys(pod *graph.Node) []Key {
	if t.Previous == nil || !t.Hook(pod).RunsAt(hooks.PreUpgrade) {
		return nil
	}
	var keys []Key
	for _, ref := range pod.Refs {
		if !ref.Blocks() || ref.To.Key.Class() != graph.Config {
			continue
		}
		n := t.Provider(ref.To.Nodes, pod, Phase(hooks.PreUpgrade))
		if n == nil || !t.stale(n) {
			continue
		}
		now, before := n.Data(), t.before(n).Data()
		for _, name := range ref.DataKeys() {
			_, is := now[name]
			if _, was := before[name]; is && !was {
				keys = append(keys, Key{name, n, ref})
			}
		}
	}
	return keys
}

// stale reports whether a pre-upgrade pod finds the previous revision's version of an object.
func (t *Helm) stale(n *graph.Node) bool {
	return !t.Hook(n).RunsAt(hooks.PreUpgrade) && t.before(n) != nil
}

// A Change is a need that a pre-upgrade pod has met by the previous revision's object.
type Change struct {
	Need
	Keys []string // of its data, or its fields, that the pod uses and this revision changes
}

// Changed returns what pre-upgrade pods get in its old form.
func (t *Helm) Changed() []Change {
	var changes []Change
	for _, need := range t.Needs(Phase(hooks.PreUpgrade), nil) {
		if !need.Late && t.stale(need.Node) {
			if keys := differing(need, t.before(need.Node)); len(keys) > 0 {
				changes = append(changes, Change{need, keys})
			}
		}
	}
	return changes
}

func differing(need Need, old *graph.Node) []string {
	n := need.Node
	if !n.Is(graph.Secret) && !n.Is(graph.ConfigMap) {
		fields := []string{"rules", "subjects", "imagePullSecrets", "users", "groups"}
		if need.Ref.Relation == graph.Makes {
			fields = []string{"spec"}
		}
		return slices.DeleteFunc(fields, func(field string) bool { return n.Get(field).Equal(old.Get(field)) })
	}
	now, before, changed := n.Data(), old.Data(), map[string]bool{}
	for _, ref := range append([]graph.Ref{need.Ref}, need.Pod.Refs...) {
		if ref.To != need.Ref.To {
			continue
		}
		keys := ref.DataKeys()
		whole := len(keys) == 0
		if whole {
			keys = slices.AppendSeq(slices.Collect(maps.Keys(now)), maps.Keys(before))
		}
		for _, key := range keys {
			value, was := before[key]
			if current, is := now[key]; (current != value || is != was) && (was || whole || ref.Optional) { // else the pod cannot start, which is worse
				changed[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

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
	if i := slices.IndexFunc(twins, func(m *graph.Node) bool { return !t.Previous.Hook(m).Deletes(hooks.Succeeded) }); i >= 0 {
		return twins[i]
	}
	return nil
}

// isNew reports whether an object that an earlier event would have made is absent when the upgrade begins.
func (t *Helm) isNew(n *graph.Node) bool {
	if t.Previous == nil || t.before(n) != nil {
		return false
	}
	// `helm get manifest` prints no hooks, so a revision with none says nothing about them.
	return t.Ordinary(n) || slices.ContainsFunc(t.Previous.Nodes, func(m *graph.Node) bool { return !t.Previous.Ordinary(m) })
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
		if n == nil || !t.Ordinary(n) || t.before(n) == nil {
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

// Changed returns the needs of pre-upgrade pods for ordinary objects of which
// they get the previous revision's, where that differs in what they use.
func (t *Helm) Changed() []Need {
	return slices.DeleteFunc(t.Needs(Phase(hooks.PreUpgrade), nil), func(need Need) bool {
		return need.Late || !t.Ordinary(need.Node) || t.before(need.Node) == nil || !differs(need, t.before(need.Node))
	})
}

func differs(need Need, old *graph.Node) bool {
	n := need.Node
	if !n.Is(graph.Secret) && !n.Is(graph.ConfigMap) {
		return slices.ContainsFunc([]string{"rules", "subjects", "imagePullSecrets", "users", "groups"}, func(field string) bool {
			return !n.Get(field).Equal(old.Get(field))
		})
	}
	now, before := n.Data(), old.Data()
	return slices.ContainsFunc(append([]graph.Ref{need.Ref}, need.Pod.Refs...), func(ref graph.Ref) bool {
		if ref.To != need.Ref.To {
			return false
		} else if len(ref.DataKeys()) == 0 {
			return !maps.Equal(now, before)
		}
		return slices.ContainsFunc(ref.DataKeys(), func(key string) bool {
			value, was := before[key]
			return now[key] != value && (was || ref.Optional)
		})
	})
}

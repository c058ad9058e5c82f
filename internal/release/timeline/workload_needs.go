package timeline

import (
	"slices"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// HookOnlyNeeds returns what ordinary pods cannot start without, and that the release has only as a hook of
// events that this command lacks. The command is an install or, if the previous revision is known, an upgrade.
func (t *Helm) HookOnlyNeeds() []Need {
	if t.Hookless() {
		return nil
	}
	events := []hooks.Event{hooks.PreInstall, hooks.PostInstall}
	if t.Previous != nil {
		events = []hooks.Event{hooks.PreUpgrade, hooks.PostUpgrade}
	}
	comes := func(n *graph.Node) bool {
		left := t.Previous != nil && !t.isNew(n)
		return t.Ordinary(n) || t.Hook(n).RunsAt(events...) || left
	}
	scripted := sync.OnceValue(t.createdByCommands)
	var needs []Need
	for _, pod := range t.Steps(Install) {
		seen := map[*graph.Referent]bool{}
		for _, ref := range pod.Refs {
			twins := ref.To.Nodes
			if len(pod.Pods) == 0 || ref.Relation != graph.Uses || !ref.Blocks() || len(twins) == 0 || seen[ref.To] {
				continue
			}
			seen[ref.To] = true
			if slices.ContainsFunc(twins, comes) || ref.To.Key.BuiltIn() || t.HasMaker(twins[0]) || scripted()[ref.To.Key] {
				continue
			}
			needs = append(needs, Need{Pod: pod, Phase: Install, Ref: ref, Node: twins[0], Late: true})
		}
	}
	return needs
}

// createdByCommands returns the Secrets and ConfigMaps that the command of some pod creates.
func (t *Helm) createdByCommands() map[graph.Key]bool {
	created := map[graph.Key]bool{}
	for _, n := range t.Nodes {
		for _, key := range createdBy(n) {
			created[key] = true
		}
	}
	return created
}

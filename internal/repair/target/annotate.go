package target

import (
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// Annotate writes hook annotations in place, for a reader and for kubectl.
var Annotate = Target{
	Name:      "annotate",
	Installer: installer.Reader,
	Edits:     true,
	Scoped:    true,
	Piped:     true,
	Timeline:  asWritten,
	Passes: func(o Options) []edit.Pass {
		return slices.Concat(
			repairHooks(hooks.PreInstall),
			[]edit.Pass{o.annotate},
			repairHooks(hooks.Events()[1:]...),
			[]edit.Pass{sortDocuments},
		)
	},
}

// annotate turns RBAC, accounts and what pre-install pods need into hooks.
func (o Options) annotate(t *timeline.Helm, script *edit.Script) error {
	eligible := func(n *graph.Node) bool {
		return t.Ordinary(n) && n.Key.Stateless() && !timeline.LeftAlone(n) && !t.HasHookTwin(n, hooks.Events()...)
	}
	needs := slices.DeleteFunc(lateNeeds(t, hooks.PreInstall), func(need timeline.Need) bool { return !eligible(need.Node) })
	nodes, cause := timeline.Causes(needs)
	for _, n := range t.Nodes {
		if _, needed := cause[n]; !needed && o.Scope != ScopeNeeded && n.Key.IsAccess() && eligible(n) {
			nodes = append(nodes, n)
		}
	}
	m, weights := newMover(t, script), weight.Scale{Order: t.Options}.Weigh(nodes).Below(weight.Deadline(t, needs))
	for _, n := range nodes {
		hook := hooks.Hook{Events: []hooks.Event{hooks.PreInstall}, Weight: weights[n]}
		script.Do(edit.Change{Action: edit.MakeHook, Object: n.Object, Cause: cause[n], Detail: edit.Describe(hook)}, edit.AsHook(n.Object, hook)...)
		m.moved[n] = hook
	}
	for _, need := range needs {
		m.lowerRequired(need.Node, m.hook(need.Node))
	}
	return nil
}

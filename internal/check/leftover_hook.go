package check

import (
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/timeline"
)

var leftoverHook = Rule{
	Name:      "leftover-hook",
	Severity:  Warning,
	Summary:   "A role, binding or account is a hook that uninstall leaves behind.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, n := range p.Nodes {
			hook := p.Hook(n)
			if !n.Key.IsAccess() || hook.Ordinary() || hook.Dropped() || hook.Deletes(hooks.Succeeded) || timeline.Kept(n) {
				continue
			}
			if slices.ContainsFunc(p.Namesakes(n), func(m *graph.Node) bool { return p.goesAtUninstall(m, hook) }) {
				continue
			}
			p.report(Finding{
				Object: n, Field: annotationField(hooks.PolicyAnnotation),
				Message: "is a " + hooks.Join(hook.Events...) + " hook without the delete policy hook-succeeded: it stays in the cluster after uninstall.",
				Fix:     "if only hooks use it, set " + hooks.PolicyAnnotation + ": before-hook-creation,hook-succeeded; else make it ordinary",
			})
		}
	},
}

// goesAtUninstall reports whether a namesake takes the hook with it.
func (p *pass) goesAtUninstall(namesake *graph.Node, hook hooks.Hook) bool {
	other := p.Hook(namesake)
	return !hook.RunsAt(hooks.PostDelete) && (other.Ordinary() || other.RunsAt(hooks.PreDelete, hooks.PostDelete) && other.Deletes(hooks.Succeeded))
}

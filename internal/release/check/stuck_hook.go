package check

import (
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

var stuckHook = Rule{
	Name:      "stuck-hook",
	Severity:  Note,
	Summary:   "A hook Job with a fixed name stays after a failure, and blocks the next run.",
	Help:      "Any delete policy switches off the default, before-hook-creation. Add that one again.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, n := range p.Nodes {
			hook := p.Hook(n)
			if p.cured() || hook.Ordinary() || hook.Dropped() || !hasFixedName(n) || hook.Deletes(hooks.BeforeCreation) || hook.Deletes(hooks.Failed) ||
				!n.Get("spec", "ttlSecondsAfterFinished").IsNull() {
				continue
			}
			p.report(Finding{
				Object: n, Field: manifest.AnnotationField(hooks.PolicyAnnotation),
				Message: "has a fixed name and the delete policy " + hooks.Join(hook.Policies...) + ": after a failure it stays, and the next run collides with it.",
				Cure: cure.By(cure.StandIn{Fix: "stuck-hook"}).OrInChart(
					annotating(n, hooks.PolicyAnnotation, hooks.Join(slices.Insert(slices.Clone(hook.Policies), 0, hooks.BeforeCreation)...))),
			})
		}
	},
}

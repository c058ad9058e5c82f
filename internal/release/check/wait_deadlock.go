package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var waitDeadlock = Rule{
	Name:      "wait-deadlock",
	Severity:  Warning,
	Summary:   "A workload waits for a post-install Job, which --wait starts only once the workload is ready.",
	Help:      "Each waits for the other until the timeout. Make the Job ordinary or a pre-install hook, or do without --wait.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, w := range p.Waits() {
			if slices.Contains(p.options.Cured, p.rule.Name) || p.Previous != nil && !p.Hook(w.Hook).RunsAt(hooks.PostUpgrade) {
				continue
			}
			fix := "make the Job ordinary, with the revision in its name, or a pre-install hook"
			if !w.Hook.Awaited() {
				fix = either("", annotating(w.Hook, hooks.EventAnnotation, hooks.Join(timeline.Union(without(p.Hook(w.Hook).Events, hooks.PostInstall), []hooks.Event{hooks.PreInstall})...)))
			}
			p.report(Finding{
				Object: w.Workload, Field: w.Field, other: w.Hook, Fix: standInWith("wait-deadlock") + " or without --wait and --atomic, or " + fix,
				Message: waitsFor(w) + ", a post-install hook: with --wait or --atomic Helm starts that only when this is ready, so the install will time out.",
			})
		}
	},
}

func waitsFor(w timeline.Wait) string {
	switch w.For {
	case graph.Key{}, w.Hook.Key:
		return fmt.Sprintf("waits (%s) for %s", w.Field, w.Hook)
	default:
		return fmt.Sprintf("needs %s (%s), which is created by %s", w.For, w.Field, w.Hook)
	}
}

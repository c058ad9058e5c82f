package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/timeline"
)

var waitDeadlock = Rule{
	Name:      "wait-deadlock",
	Severity:  Warning,
	Summary:   "A workload waits for a post-install Job, which --wait starts only once the workload is ready.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, w := range p.Waits() {
			fix := "make the Job ordinary, with the revision in its name, or a pre-install hook"
			if !w.Hook.Awaited() {
				fix = fmt.Sprintf("annotate %s with %s: pre-install", w.Hook, hooks.EventAnnotation)
			}
			p.report(Finding{
				Object: w.Workload, Field: w.Field, other: w.Hook, Fix: fix + "; or install without --wait and --atomic",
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

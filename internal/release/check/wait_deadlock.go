package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var waitDeadlock = Rule{
	Name:      "wait-deadlock",
	Severity:  Warning,
	Summary:   "A workload waits for a post-install Job, which --wait starts only once the workload is ready.",
	Help:      "Each waits for the other until the timeout. Make the Job ordinary or a pre-install hook, or do without --wait.",
	aboutHelm: true,
	argoCD:    argoWaits,
	run: func(p *pass) {
		for _, w := range p.Waits() {
			if p.cured() || p.Previous != nil && !p.Hook(w.Hook).RunsAt(hooks.PostUpgrade) {
				continue
			}
			var step cure.Action = cure.Advice("make the Job ordinary, with the revision in its name, or a pre-install hook")
			if !w.Hook.Awaited() {
				step = annotating(w.Hook, hooks.EventAnnotation, hooks.Join(timeline.Union(without(p.Hook(w.Hook).Events, hooks.PostInstall), []hooks.Event{hooks.PreInstall})...))
			}
			p.report(Finding{
				Object: w.Workload, Field: w.Field, Related: w.Hook,
				Cure:    cure.By(cure.StandIn{Fix: "wait-deadlock"}, cure.Without{"wait", "atomic"}).OrInChart(step),
				Message: waitsFor(w) + ", a post-install hook: with --wait or --atomic Helm starts that only when this is ready, so the install times out.",
				Entry:   waitEntry(w, "waits for a post-install hook, which Helm under --wait starts only once this is ready, so the install times out."),
			})
		}
	},
}

func waitEntry(w timeline.Wait, heading string) Entry {
	if w.For == (graph.Key{}) || w.For == w.Hook.Key {
		return entry(heading, w.Hook.String(), w.Field.String())
	}
	return entry(heading, w.Hook.String(), fmt.Sprintf("creates %s (%s)", w.For, w.Field))
}

func waitsFor(w timeline.Wait) string {
	switch w.For {
	case graph.Key{}, w.Hook.Key:
		return fmt.Sprintf("waits (%s) for %s", w.Field, w.Hook)
	default:
		return fmt.Sprintf("needs %s (%s), which is created by %s", w.For, w.Field, w.Hook)
	}
}

func argoWaits(p *pass) {
	t := p.argoCD()
	waits := t.Waits()
	var r recipe
	for _, m := range t.Unblock(waits) {
		pairs := []string{timeline.ArgoWaveAnnotation, strconv.Itoa(m.Wave)}
		if task := t.Task(m.Node); task.Hook {
			pairs = slices.Insert(pairs, 0, timeline.ArgoHookAnnotation, timeline.JoinPhases(task.SyncFor(timeline.PostSync)))
		}
		r.annotate(m.Node, pairs...)
	}
	fix := cure.By(argoTarget).OrInChart(r.steps()...)
	for _, w := range waits {
		if slices.Contains(t.Find(w.For), w.Hook) { // a late-dependency
			continue
		}
		p.report(Finding{
			Object: w.Workload, Severity: Error, Field: w.Field, Related: w.Hook,
			Message: fmt.Sprintf("%s, a PostSync hook: Argo CD starts that only when this is healthy, so %s.", waitsFor(w), syncHangs),
			Entry:   waitEntry(w, "waits for a PostSync hook, which Argo CD starts only once this is healthy, so "+syncHangs+"."),
			Cure:    fix,
		})
	}
}

package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var lateService = Rule{
	Name:      "late-service",
	Severity:  Warning,
	Summary:   "A pre-install pod connects to a database that the release creates later.",
	Help:      "The database does not exist until the hook has finished. Install with `hookorder --fix early-database helm`, or run the hook at post-install.",
	aboutHelm: true,
	argoCD:    argoLateService,
	run: func(p *pass) {
		if p.can(installer.StartsDatabases) || p.Previous != nil {
			return
		}
		for _, pod := range p.Steps(timeline.Phase(hooks.PreInstall)) {
			for _, c := range p.LateDatabases(pod) {
				p.report(Finding{
					Object: pod, Field: c.Field, Related: c.Services[0],
					Message: fmt.Sprintf("runs at pre-install and connects to %s, which Helm creates only later: a first install will fail or time out.", host(c)),
					Entry:   entry("connects to a database before Helm creates it, so a first install fails or times out.", c.Services[0].String(), hostField(c)),
					Cure: cure.By(cure.StandIn{Fix: "early-database"}).OrInChart(
						helm{}.postpone(p, []timeline.Need{{Pod: pod, Phase: timeline.Phase(hooks.PreInstall), Node: c.Services[0]}})...),
				})
			}
		}
	},
}

// host names a Service, and where a pod is told of it. It never quotes the setting, which may hold a password.
func host(c graph.Connection) string { return fmt.Sprintf("%s (%s)", c.Services[0], hostField(c)) }

func hostField(c graph.Connection) string {
	if c.Via != nil {
		return fmt.Sprintf("in %s, by %s", c.Via, c.Field)
	}
	return c.Field.String()
}

func argoLateService(p *pass) {
	t := p.argoCD()
	for _, pod := range p.Nodes {
		for _, c := range t.LateDatabases(pod) {
			p.report(Finding{
				Object: pod, Field: c.Field, Related: c.Services[0],
				Message: fmt.Sprintf("runs at %s and connects to %s, which Argo CD applies only later: the first sync will fail or hang.", t.First(pod).Name(), host(c)),
				Entry:   entry("connects to a database before Argo CD applies it, so the first sync fails or hangs.", c.Services[0].String(), hostField(c)),
				Cure: cure.By(
					cure.Target{Name: argoTarget.Name, Fix: "early-database"},
					cure.Advice("make it a Sync hook in a wave above the database's"),
				),
			})
		}
	}
}

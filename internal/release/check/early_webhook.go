package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
)

var earlyWebhook = Rule{
	Name:      "early-webhook",
	Severity:  Warning,
	Summary:   "A webhook of the release guards one of its objects before the webhook's server is ready.",
	Help:      "The API server refuses the object while it cannot reach the server. Let the webhook fail open at install, or create the object afterwards.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, w := range p.EarlyWebhooks() {
			if p.cured() && p.Server(w.Service).Obstacle == "" {
				continue
			}
			who := "Helm"
			if p.Ordinary(w.Config) && (hooks.Turn{Kind: w.Guarded.Kind}).Compare(hooks.Turn{Kind: w.Config.Kind}) < 0 {
				who = "Helm 4"
			}
			p.report(Finding{
				Object: w.Config, Field: w.Field, Related: w.Guarded, Example: w.Guarded, Keys: []string{w.Config.Get(w.Field.Join("name")...).Text()},
				Message: fmt.Sprintf("guards %s (%s) and fails closed. %s creates that next, without waiting for %s, which serves the webhook: a first install will be refused.",
					w.Guarded, w.Field, who, w.Server),
				Cure: cure.By(cure.StandIn{Fix: "early-webhook"}).OrInChart(
					cure.Advice("set failurePolicy: Ignore while .Release.IsInstall, or move " + w.Guarded.String() + " to a release of its own")),
			})
		}
	},
}

package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var unknownKind = Rule{
	Name:      "unknown-kind",
	Severity:  Error,
	Summary:   "An ordinary resource is of a kind whose CRD is among the release's templates.",
	Help:      "Helm looks up every kind before it creates anything. Put `hookorder` in front of your helm command, or move the CRD to the chart's crds/ folder.",
	aboutHelm: true,
	run: func(p *pass) {
		reported := map[*graph.Referent]bool{}
		for _, n := range p.Nodes {
			ref, defined := n.Definition()
			_, staged := n.Annotation(timeline.StageAnnotation) // hookorder apply creates CRDs first
			if !defined || !p.Ordinary(n) || staged || reported[ref.To] || slices.ContainsFunc(ref.To.Nodes, timeline.Preinstalled) || p.ignores(n) {
				continue
			}
			crd := p.Definer(ref)
			creatableEarly := p.Ordinary(crd) && !timeline.LeftAlone(crd)
			installed := p.Previous != nil && len(p.Previous.Find(crd.Key)) > 0
			if installed || (creatableEarly && p.can(installer.WritesToCluster)) {
				continue
			}
			fix := adviseInChart("move the CRD to the folder crds/")
			if creatableEarly {
				fix.Ways = []cure.Action{cure.StandIn{}}
			}
			reported[ref.To] = true
			p.report(Finding{
				Object: n, Example: n, Field: manifest.Path{"kind"}, Related: crd,
				Message: fmt.Sprintf(`is defined by %s, which is a template of the same release: unless the cluster has that already, Helm stops with "no matches for kind".`, crd),
				Cure:    fix,
			})
		}
	},
}

package check

import (
	"fmt"

	"github.com/hookorder/hookorder/internal/release/graph"
)

var missingReference = Rule{
	Name:     "missing-reference",
	Severity: Note,
	Summary:  "An account or a role is neither in the release nor built in.",
	Help:     "Unless the cluster has it, pods are refused or get no rights. Correct the name, or add the object.",
	run: func(p *pass) {
		reported := map[*graph.Referent]bool{}
		for _, n := range p.originals() {
			for _, ref := range n.Refs {
				k, outcome := ref.To.Key, "the binding grants nothing"
				switch {
				case len(ref.To.Nodes) > 0 || k.Name == "" || k.BuiltIn() || reported[ref.To] || ref.Relation == graph.Follows || p.ignores(n):
					continue
				case k.Type == graph.ServiceAccount && !p.family.providesAccounts():
					if outcome = "its pods are refused"; n.IsToken() {
						outcome = "Kubernetes deletes the token"
					}
				case k.Class() != graph.Roles:
					continue
				}
				reported[ref.To] = true
				p.report(Finding{
					Object: n, Example: n, Field: ref.Field, Keys: []string{k.String()},
					Message: fmt.Sprintf("names %s (%s), which is neither in the release nor built in: unless the cluster has it, %s.", k, ref.Field, outcome),
					Cure:    advise("add it to the chart, correct the name, or create it before the install"),
				})
			}
		}
	},
}

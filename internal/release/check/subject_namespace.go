package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

var subjectNamespace = Rule{
	Name:     "subject-namespace",
	Severity: Error,
	Summary:  "A binding names an account of the release, but in another namespace.",
	Help:     "The account's pods do not get the rights. Write the release's namespace in the subject.",
	run: func(p *pass) {
		for _, n := range p.originals() {
			if n.Is(graph.ServiceAccount) && n.Key.Namespace == "" && p.options.Namespace == "" && !slices.Contains(p.verdict.Skipped, p.rule.Name) {
				p.verdict.Skipped = append(p.verdict.Skipped, p.rule.Name)
			}
			for _, stray := range p.StraySubjects(n) {
				account, stated := stray.Accounts[0], "no namespace"
				if stray.Subject.Namespace != "" {
					stated = "namespace " + stray.Subject.Namespace
				}
				p.report(Finding{
					Object: n, Field: stray.Field, Related: account, Keys: []string{stray.Subject.Namespace},
					Message: fmt.Sprintf("binds %s in %s (%s), but the release creates that account in %s: its pods will not get these rights.",
						account, stated, stray.Field, account.Key.Namespace),
					Cure: cure.By(cure.Advice("write the account's namespace in the subject, usually {{ .Release.Namespace }}"), cure.Fix("subject-namespace")),
				})
			}
		}
	},
}

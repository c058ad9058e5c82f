package plan

import (
	"slices"

	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// fixSubjects points subjects that miss an account of the release at that account.
func (p *planner) fixSubjects() {
	p.survey()
	for _, binding := range p.Nodes {
		fixed := map[string]bool{}
		for _, stray := range p.StraySubjects(binding) {
			account := stray.Accounts[0].Key
			if leftAlone(binding) || fixed[account.Name] {
				continue
			}
			if slices.ContainsFunc(stray.Accounts, func(n *graph.Node) bool { return n.Key != account }) {
				p.warn("%s: %s is in several namespaces, so %s stays as it is", binding, account, stray.Field)
				continue
			}
			if binding.Get(stray.Field...).Get("kind").Text() == "User" {
				binding.Set(stray.Field.Join("name"), manifest.Text(graph.AccountUser+account.Namespace+":"+account.Name))
			} else {
				binding.Set(stray.Field.Join("namespace"), manifest.Text(account.Namespace))
			}
			fixed[account.Name] = true
			p.record("fix", binding.Object, graph.Ref{From: binding, Field: stray.Field}, "binds "+account.String()+" in "+account.Namespace)
		}
	}
}

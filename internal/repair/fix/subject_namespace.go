package fix

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// SubjectNamespace points subjects that miss an account of the release at that account.
var SubjectNamespace = &Fix{
	Name:            "subject-namespace",
	Help:            "correct the namespace in which a binding names an account",
	Edit:            correctSubjects,
	BeforeDeployers: true,
	InWrappers:      true,
}

func correctSubjects(_ Setting, t *timeline.Helm, script *edit.Script) error {
	for _, binding := range t.Nodes {
		fixed := map[string]bool{}
		for _, stray := range t.StraySubjects(binding) {
			account := stray.Accounts[0].Key
			if timeline.LeftAlone(binding) || fixed[account.Name] {
				continue
			}
			if slices.ContainsFunc(stray.Accounts, func(n *graph.Node) bool { return n.Key != account }) {
				script.Warn("%s: %s is in several namespaces, so %s stays as it is", binding, account, stray.Field)
				continue
			}
			op := edit.Set{Object: binding.Object, Field: stray.Field.Join("namespace"), Value: manifest.Text(account.Namespace)}
			if binding.Get(stray.Field...).Get("kind").Text() == "User" {
				op.Field, op.Value = stray.Field.Join("name"), manifest.Text(graph.AccountUser+account.Namespace+":"+account.Name)
			}
			fixed[account.Name] = true
			script.Do(edit.Change{
				Action: edit.Fix, Object: binding.Object, Cause: graph.Ref{From: binding, Field: stray.Field},
				Detail: "binds " + account.String() + " in " + account.Namespace,
			}, op)
		}
	}
	return nil
}

package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var duplicateObject = Rule{
	Name:     "duplicate-object",
	Severity: Error,
	Summary:  "One object is rendered twice.",
	Help:     "Helm 3 refuses to install it. Helm 4, Argo CD and kubectl keep only the last of the two. Remove one, or give it another name.",
	run: func(p *pass) {
		type slot struct {
			graph.Key
			event hooks.Event // "" for an ordinary object
		}
		first, reported := map[slot]*graph.Node{}, map[graph.Key]bool{}
		for _, n := range p.originals() {
			if n.Name == "" || timeline.Preinstalled(n) { // Helm passes over a CRD of crds/ that exists
				continue
			}
			hook := p.Hook(n)
			events := timeline.Union(hook.Events, nil)
			if argoHook, _ := n.Annotation(timeline.ArgoHookAnnotation); hook.Ordinary() && (argoHook == "" || p.options.Installer.Family != installer.LikeArgoCD) {
				events = []hooks.Event{""}
			}
			for _, event := range events {
				earlier := first[slot{n.Key, event}]
				if reported[n.Key] {
					break
				} else if earlier == nil {
					first[slot{n.Key, event}] = n
					continue
				}
				reported[n.Key] = true
				f := Finding{Object: n, Related: earlier, Field: nameField, Severity: Warning, Cure: adviseInChart("remove one of the two, or give it another name")}
				outcome := "only the last of the two counts"
				installed := hook.Ordinary() && (p.Previous == nil && p.options.Installer.Told.Upgrade || p.Previous != nil && len(p.Previous.Find(n.Key)) > 0) // so Helm patches it twice
				switch replaces := !hook.Ordinary() && hook.Deletes(hooks.BeforeCreation); {
				case replaces:
					outcome = "the second hook deletes the first"
				case !installed && p.family.refusesRepeats(p.options.Installer):
					f.Severity, outcome = Error, `Helm 3 stops with "already exists"`
				}
				f.Message = fmt.Sprintf("is rendered twice%s: %s.", byTemplates(earlier.Source, n.Source), outcome)
				p.report(f)
			}
		}
	},
}

func byTemplates(a, b string) string {
	switch {
	case a == "" || b == "":
		return ""
	case a == b:
		return " by " + a
	}
	return ", by " + a + " and by " + b
}

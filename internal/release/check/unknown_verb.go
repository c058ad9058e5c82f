package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// knownVerbs are those that the API server or the kubelet asks about. Newer ones have a dash or a colon in them.
var knownVerbs = strings.Fields("* get list watch create update patch delete deletecollection proxy use bind escalate impersonate approve sign attest")

var unknownVerb = Rule{
	Name:     "unknown-verb",
	Severity: Note,
	Summary:  "A rule on a built-in API group has a verb that Kubernetes does not know.",
	Help:     "The verb grants nothing, and only a cluster admin may create a role that has it. Remove it.",
	run: func(p *pass) {
		for _, n := range p.originals() {
			f := Finding{Object: n}
			for field, rule := range n.Rules() {
				groups := rule.Get("apiGroups").Texts()
				if n.Class() != graph.Roles || len(groups) == 0 || slices.ContainsFunc(groups, func(group string) bool { return group == "*" || isCustomGroup(group) }) {
					continue
				}
				for _, verb := range rule.Get("verbs").Texts() {
					if !slices.Contains(knownVerbs, verb) && !strings.ContainsAny(verb, "-:") {
						if f.Keys = append(f.Keys, verb); f.Field == nil {
							f.Field = field.Join("verbs")
						}
					}
				}
			}
			if len(f.Keys) > 0 {
				f.Message = fmt.Sprintf("has the verb %s (%s), which Kubernetes does not know: it grants nothing, and an installer who is not cluster admin is refused the role as an escalation.", enumerate(quoted(f.Keys)), f.Field)
				f.Cure = adviseInChart("remove the verb; `kubectl apply` needs get, create and patch")
				p.report(f)
			}
		}
	},
}

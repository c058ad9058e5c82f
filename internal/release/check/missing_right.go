package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/script"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var missingRight = Rule{
	Name:     "missing-right",
	Severity: Warning,
	Summary:  "A hook's kubectl command needs a verb that its account lacks.",
	Help:     "The API server refuses the command, or a wait never ends. Add the verbs to the account's role. hookorder adds no rights.",
	run: func(p *pass) {
		type use struct {
			pod     *graph.Node
			account *graph.Referent
			call    script.Call
			bit     int // of its first right
		}
		var uses []use
		var rights []graph.Right
		known := map[*graph.Referent]bool{}
		for _, n := range p.Nodes {
			_, argoHook := n.Annotation(timeline.ArgoHookAnnotation)
			if len(n.Pods) != 1 || p.Ordinary(n) && !argoHook {
				continue
			}
			account := n.Pods[0].Account.To
			// An account that is not of the release may have been given its rights outside.
			if len(account.Nodes) == 0 && !account.Key.BuiltIn() || !rolesKnown(account, known) {
				continue
			}
			for _, call := range script.Calls(n) {
				uses, rights = append(uses, use{n, account, call, len(rights)}), append(rights, call.Rights()...)
			}
		}
		audit := graph.NewAudit(rights...)
		audit.AnyName = true
		reported := map[string]bool{}
		for _, u := range uses {
			held := audit.Held(u.account)
			lacking := u.call.Lacks(func(i int) bool { return held.Bit(u.bit+i) == 1 })
			if len(lacking) == 0 {
				continue
			}
			f := Finding{
				Object: u.pod, Field: u.call.Field,
				Message: fmt.Sprintf("runs `%s` (%s) as %s, which may not %s %s: the command will fail or time out.",
					u.call, u.call.Field, u.account.Key, strings.Join(lacking, " or "), u.call.Resource),
				Cure: cure.InChart(cure.Grant{Group: u.call.Group, Resource: u.call.Resource, Verbs: lacking}),
			}
			for _, verb := range lacking {
				f.Keys = append(f.Keys, verb+" "+u.call.Resource+"."+u.call.Group)
			}
			if len(u.account.Nodes) > 0 {
				f.Related = u.account.Nodes[0]
			}
			if id := f.Fingerprint(); !reported[id] {
				reported[id] = true
				p.report(f)
			}
		}
	},
}

// rolesKnown reports whether the release holds every role that comes with a referent.
func rolesKnown(t *graph.Referent, known map[*graph.Referent]bool) bool {
	if is, seen := known[t]; seen {
		return is
	}
	outside := t.Key.Class() == graph.Roles && len(t.Nodes) == 0
	aggregated := slices.ContainsFunc(t.Nodes, func(n *graph.Node) bool { return !n.Get("aggregationRule").IsNull() })
	known[t] = !outside && !aggregated
	for ref := range t.Onward() {
		known[t] = known[t] && (ref.Relation == graph.Follows || rolesKnown(ref.To, known))
	}
	return known[t]
}

package check

import (
	"fmt"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var stuckFinalizer = Rule{
	Name:      "stuck-finalizer",
	Severity:  Note,
	Summary:   "The release holds an operator and a resource that it finalizes, and no pre-delete hook.",
	Help:      "Uninstall deletes both at once, and nobody is left to clear the finalizer. Add a pre-delete Job that deletes the resource and waits.",
	aboutHelm: true,
	run: func(p *pass) {
		if len(p.HooksAt(hooks.PreDelete)) > 0 {
			return
		}
		resources, rights := p.finalizable()
		audit, reported := graph.NewAudit(rights...), map[int]bool{}
		for _, operator := range p.Nodes {
			if len(rights) == 0 || !operator.LongRunning() || !p.Ordinary(operator) || timeline.Kept(operator) {
				continue
			}
			held := audit.Held(operator.Pods[0].Account.To)
			if i := int(held.TrailingZeroBits()); held.Sign() != 0 && !reported[i] && resources[i] != operator {
				reported[i] = true
				p.report(Finding{
					Object: resources[i], Related: operator, Example: resources[i], Keys: []string{rights[i].Resource},
					Message: fmt.Sprintf("may get a finalizer from %s, whose account may update %s. Uninstall deletes both at once: it would then stay Terminating.", operator, rights[i].Resource),
					Cure:    adviseInChart(fmt.Sprintf("add a pre-delete Job that deletes %s and waits until it is gone", resources[i])),
				})
			}
		}
	},
}

// finalizable returns an ordinary object of each kind whose finalizers a role names, and that right.
func (p *pass) finalizable() (resources []*graph.Node, rights []graph.Right) {
	named := map[graph.Right]bool{}
	for _, n := range p.Nodes {
		for _, rule := range n.Rules() {
			for r := range graph.RightsIn(rule) {
				if strings.HasSuffix(r.Resource, "/finalizers") {
					named[graph.Right{Verb: "update", Group: r.Group, Resource: r.Resource}] = true
				}
			}
		}
	}
	for _, n := range p.Nodes {
		if len(named) == 0 || !isCustomGroup(n.Group) || !p.Ordinary(n) || timeline.Kept(n) {
			continue
		}
		if right := (graph.Right{Verb: "update", Group: n.Group, Resource: n.Resource() + "/finalizers"}); named[right] {
			resources, rights = append(resources, n), append(rights, right)
			delete(named, right)
		}
	}
	return resources, rights
}

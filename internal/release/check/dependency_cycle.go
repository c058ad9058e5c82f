package check

import (
	"fmt"
	"strings"
)

// mostEdges is how many edges of a cycle a finding lists.
const mostEdges = 12

var dependencyCycle = Rule{
	Name:     "dependency-cycle",
	Severity: Warning,
	Summary:  "Objects depend on each other, so none can come first.",
	Help:     "hookorder orders them by kind, and an installer that follows the references may refuse them or wait for ever. Remove one reference.",
	run: func(p *pass) {
		for _, cycle := range p.Cycles() {
			f := Finding{Object: cycle[0].From, Field: cycle[0].Field, Fix: inChart("remove one of these references")}
			f.Entry.Heading = "is in a cycle, so none of it can come first."
			var edges []string
			ignored := false
			for _, e := range cycle {
				edges, ignored = append(edges, fmt.Sprintf("%s needs %s (%s)", e.From, e.To, e.Field)), ignored || p.ignores(e.From)
				if len(f.Entry.Rows) < mostEdges {
					f.Entry.Rows = append(f.Entry.Rows, Row{e.From.String() + " needs " + e.To.String(), e.Field.String()})
				}
				f.Keys = append(f.Keys, e.From.String()+" "+e.To.String())
			}
			if more := len(edges) - mostEdges; more > 0 {
				edges = append(edges[:mostEdges], fmt.Sprintf("and %d more", more))
				f.Entry.Rows = append(f.Entry.Rows, Row{Name: edges[mostEdges]})
			}
			if f.Message = "is in a cycle, so none of it can come first: " + strings.Join(edges, "; ") + "."; !ignored {
				p.report(f)
			}
		}
	},
}

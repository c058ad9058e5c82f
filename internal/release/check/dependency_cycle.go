package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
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
			if slices.ContainsFunc(cycle, func(e graph.Edge) bool { return p.ignores(e.From) }) {
				continue
			}
			f := Finding{Object: cycle[0].From, Field: cycle[0].Field, Cure: adviseInChart("remove one of these references")}
			f.Entry.Heading = "is in a cycle, so none of it can come first."
			for _, e := range cycle {
				f.Keys = append(f.Keys, e.From.String()+" "+e.To.String())
			}
			var edges []string
			for _, e := range cycle[:min(len(cycle), mostEdges)] {
				row := Row{e.From.String() + " needs " + e.To.String(), e.Field.String()}
				f.Entry.Rows, edges = append(f.Entry.Rows, row), append(edges, row.Name+" ("+row.Detail+")")
			}
			if len(cycle) > mostEdges {
				more := fmt.Sprintf("and %d more", len(cycle)-mostEdges)
				f.Entry.Rows, edges = append(f.Entry.Rows, Row{Name: more}), append(edges, more)
			}
			f.Message = "is in a cycle, so none of it can come first: " + strings.Join(edges, "; ") + "."
			p.report(f)
		}
	},
}

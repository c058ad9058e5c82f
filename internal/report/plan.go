package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hookorder/hookorder/postrender"
)

// A Plan is what is created when, and what was changed to get there.
type Plan struct {
	*postrender.Result
	Phases []postrender.Phase `json:"phases"`
	Shifts *[]shift           `json:"sincePrevious,omitempty"`
}

// NewPlan returns the plan of a result.
func NewPlan(result *postrender.Result) Plan { return Plan{Result: result, Phases: result.Phases} }

// JSON writes the plan for programs.
func (p Plan) JSON(w io.Writer) error { return writeJSON(w, p) }

// Text writes the plan for people.
func (p Plan) Text(w io.Writer) error {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	rows := []string{"target " + string(p.Target)}
	for _, phase := range p.Phases {
		rows = append(rows, "", phase.Name)
		for _, s := range phase.Steps {
			row := "  " + Plain(s.Object.String())
			if s.Weight != nil {
				row = fmt.Sprintf("  %4d  %s", *s.Weight, Plain(s.Object.String()))
			}
			if s.Copy != "" {
				row += "\t" + Plain(s.Copy) + " copy"
			}
			rows = append(rows, row)
		}
	}
	if rows = append(rows, "", "changes"); len(p.Changes) == 0 {
		rows = append(rows, "  none")
	}
	for _, c := range p.Changes {
		row := "  " + c.Action + "\t" + Plain(c.Object.String()) + "\t" + Plain(c.Detail)
		if c.Field != "" {
			row += Plain(", for " + c.Field + " of " + c.For.String())
		}
		rows = append(rows, row)
	}
	if p.Shifts != nil {
		if rows = append(rows, "", "since the previous revision"); len(*p.Shifts) == 0 {
			rows = append(rows, "  the same order")
		}
		for _, s := range *p.Shifts {
			rows = append(rows, "  "+s.String())
		}
	}
	// Writing to a strings.Builder cannot fail.
	_, _ = io.WriteString(table, strings.Join(rows, "\n")+"\n")
	_ = table.Flush()
	_, err := io.WriteString(w, out.String())
	return err
}

package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/manifest"
	"github.com/hookorder/hookorder/internal/plan"
	"github.com/hookorder/hookorder/postrender"
)

// A Plan is what is created when, and what was changed to get there.
type Plan struct {
	*postrender.Result
	Phases []phase `json:"phases"`
}

type phase struct {
	Name  string `json:"name"` // a hook event, "install" for the ordinary objects, or "stage N"
	Steps []step `json:"steps"`
}

type step struct {
	Object postrender.Object `json:"object"`
	Weight *int              `json:"weight,omitempty"` // of a hook
	Policy []hooks.Policy    `json:"deletePolicy,omitempty"`
	Copy   string            `json:"copy,omitempty"`
}

// NewPlan reads the plan off the manifests that were written.
func NewPlan(result *postrender.Result) (Plan, error) {
	p := Plan{Result: result, Phases: []phase{}}
	stream, err := manifest.Read(strings.NewReader(result.Manifests()))
	if err != nil {
		return p, err
	}
	phases, err := plan.Schedule(stream.Objects, plan.Target(result.Target))
	for _, scheduled := range phases {
		steps := make([]step, len(scheduled.Steps))
		for i, s := range scheduled.Steps {
			steps[i] = step{Object: postrender.Object{Kind: s.Object.Kind, Namespace: s.Object.Namespace, Name: s.Object.DisplayName()}, Policy: s.Hook.Policies}
			steps[i].Copy, _ = s.Object.Annotation(plan.CopyAnnotation)
			if !s.Hook.Managed() {
				steps[i].Weight = &s.Hook.Weight
			}
		}
		p.Phases = append(p.Phases, phase{scheduled.Name, steps})
	}
	return p, err
}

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
	// Writing to a strings.Builder cannot fail.
	_, _ = io.WriteString(table, strings.Join(rows, "\n")+"\n")
	_ = table.Flush()
	_, err := io.WriteString(w, out.String())
	return err
}

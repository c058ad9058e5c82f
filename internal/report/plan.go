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
	// Installer is the one that the plan is for. Differences tell what the Helm at hand would do otherwise.
	Installer   string             `json:"installer"`
	Differences []string           `json:"differences,omitempty"`
	Phases      []postrender.Phase `json:"phases"`
	Shifts      *[]shift           `json:"sincePrevious,omitempty"`
}

var installers = map[postrender.Target]string{
	postrender.TargetHelm4:       "Helm 4 with --post-renderer hookorder",
	postrender.TargetOrder:       "Helm 3 with --post-renderer hookorder",
	postrender.TargetAnnotate:    "a reader or kubectl, and not for Helm",
	postrender.TargetArgoCD:      "Argo CD",
	postrender.TargetMarketplace: "the Marketplace deployer",
}

// NewPlan returns the plan of a result. helmAtHand is the major version of the user's Helm, or 0 if there is none.
func NewPlan(result *postrender.Result, helmAtHand int) Plan {
	p := Plan{Result: result, Phases: result.Phases, Installer: installers[result.Target]}
	switch {
	case result.Target == postrender.TargetHelm4 && helmAtHand == 3:
		p.Differences = []string{
			"Your Helm is 3, which ignores the hooks that a post-renderer adds. It makes none of these copies, and changes no weight.",
			"Run `hookorder helm ...` in its place, which creates what the hooks need just before them.",
			"`--target order` shows what Helm 3 does with the post-renderer.",
		}
	case result.Target == postrender.TargetHelm4 && helmAtHand > 3:
		p.Differences = []string{"That is your Helm. `hookorder helm ...` would create what the pre-install hooks need itself, with no copies."}
	case result.Target == postrender.TargetOrder && helmAtHand > 3:
		p.Differences = []string{"Your Helm is 4, which sorts the objects by kind again, and obeys added hooks. `--target helm4` shows that."}
	}
	return p
}

// JSON writes the plan for programs.
func (p Plan) JSON(w io.Writer) error { return writeJSON(w, p) }

// Text writes the plan for people.
func (p Plan) Text(w io.Writer) error {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	rows := append([]string{"target " + string(p.Target) + ", for " + p.Installer}, p.Differences...)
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

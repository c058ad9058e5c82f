package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Plan is what is created when, and what was changed to get there.
type Plan struct {
	Target   string            `json:"target,omitempty"`
	Findings []wording.Finding `json:"findings"`
	Skipped  []string          `json:"skipped,omitempty"`
	Changes  []engine.Change   `json:"changes,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// Installer is the one that the plan is for. Differences tell what the Helm at hand would do otherwise.
	Installer   string         `json:"installer"`
	Differences []string       `json:"differences,omitempty"`
	Phases      []engine.Phase `json:"phases"`
	Shifts      *[]shift       `json:"sincePrevious,omitempty"`
}

var installers = map[string]string{
	target.Helm4.Name:       "Helm 4 with --post-renderer hookorder",
	target.Order.Name:       "Helm 3 with --post-renderer hookorder",
	target.Annotate.Name:    "a reader or kubectl, and not for Helm",
	target.ArgoCD.Name:      "Argo CD",
	target.Marketplace.Name: "the Marketplace deployer",
}

// NewPlan returns the plan of a result. helmAtHand is the major version of the user's Helm, or 0 if there is none.
func NewPlan(result *engine.Result, helmAtHand int) Plan {
	p := Plan{
		Target: result.Target, Installer: installers[result.Target], Phases: result.Phases, Changes: result.Changes,
		Findings: wording.Findings(result.Findings), Skipped: result.Skipped, Warnings: result.Warnings,
	}
	switch {
	case result.Target == target.Helm4.Name && helmAtHand == 3:
		p.Differences = []string{
			"Your Helm is 3, which ignores the hooks that a post-renderer adds. It makes none of these copies, and changes no weight.",
			"Run `hookorder helm ...` in its place, which creates what the hooks need just before them.",
			"`--target order` shows what Helm 3 does with the post-renderer.",
		}
	case result.Target == target.Helm4.Name && helmAtHand > 3:
		p.Differences = []string{"That is your Helm. `hookorder helm ...` would create what the pre-install hooks need itself, with no copies."}
	case result.Target == target.Order.Name && helmAtHand > 3:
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
	rows := append([]string{"target " + p.Target + ", for " + p.Installer}, p.Differences...)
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
		row := "  " + string(c.Action) + "\t" + Plain(c.Object.String()) + "\t" + Plain(c.Detail)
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

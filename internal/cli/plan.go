package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/postrender"
)

func (a *app) planCommand() *cobra.Command {
	formats := []string{"text", "json", "mermaid"}
	cmd := &cobra.Command{
		Use:   "plan [FILE]",
		Short: "Show what is created when, and what hookorder changes",
		Long: `Show, for each hook event, what is created in which order; then what hookorder
changes, and for which field. The default target here is helm4.`,
		Example: `  helm template shop ./chart -n shop | hookorder plan --release shop -n shop
  hookorder plan --format mermaid rendered.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			s, err := a.settings(cmd)
			write, formatErr := choose(s.Format, formats, report.Plan.Text, report.Plan.JSON, report.Plan.Mermaid)
			if err = errors.Join(err, formatErr); err != nil {
				return s.writeReport(nil, err)
			}
			s.Fallback = postrender.TargetHelm4
			result, err := a.render(s, append(files, stdinName)[0])
			if err != nil {
				return err
			}
			return write(report.NewPlan(result), a.stdout)
		},
	}
	a.formatFlag(cmd, formats)
	a.sharedFlags(cmd)
	return cmd
}

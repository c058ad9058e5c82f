package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/postrender"
)

func (a *app) checkCommand() *cobra.Command {
	formats := []string{"text", "json", "sarif", "github"}
	cmd := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "Name every ordering and RBAC fault, before the install",
		Long: `Judge rendered manifests as Helm would install them, each file as one release.
Nothing is repaired first. --target argocd judges by Argo CD's phases and waves, and
--target marketplace adds what that deployer refuses.`,
		Example: `  helm template shop ./chart -n shop | hookorder check -n shop
  hookorder check --format sarif --source-root ./chart rendered.yaml`,
		RunE: func(cmd *cobra.Command, files []string) error {
			s, err := a.settings(cmd)
			write, formatErr := choose(s.Format, formats, report.Report.Text, report.Report.JSON, report.Report.SARIF, report.Report.GitHub)
			if err = errors.Join(err, formatErr); err != nil {
				return s.writeReport(nil, err)
			}
			if len(files) == 0 {
				files = []string{stdinName}
			}
			s.FailOn = cmp.Or(s.FailOn, postrender.SeverityError)
			r := report.Report{SourceRoot: s.SourceRoot, Version: Version(), Color: wantsColor(a.stdout)}
			var findings error
			for _, file := range files {
				result, err := a.process(file, postrender.Renderer{Options: s.Options}.Check)
				if result == nil {
					r.Err = errors.Join(r.Err, err)
					continue
				}
				r.Releases, findings = append(r.Releases, newRelease(file, result)), cmp.Or(findings, err)
			}
			if len(r.Releases) > 0 {
				for _, warning := range r.Releases[0].Warnings {
					a.say("warning: " + warning)
				}
				if err := write(r, a.stdout); err != nil {
					return fmt.Errorf("writing the findings: %w", err)
				}
			}
			return s.writeReport(r.Releases, cmp.Or(r.Err, findings))
		},
	}
	a.formatFlag(cmd, formats)
	cmd.Flags().StringVar(&a.flags.SourceRoot, "source-root", "", "the chart's `folder`, or the one that holds it, to make template paths real")
	a.sharedFlags(cmd)
	return cmd
}

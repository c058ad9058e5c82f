package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/internal/report"
)

func (a *app) checkCommand() *cobra.Command {
	formats := []string{"text", "json", "sarif", "github"}
	var in inputs
	var changed, byHand bool
	cmd := &cobra.Command{
		Use:   "check [CHART|FILE...]",
		Short: "Name the faults of a chart before it is installed",
		Long: `Judge releases as Helm would install them: chart folders and archives, oci:// and
repo/chart, rendered manifests, what Helm and helmfile print, or releases in the
cluster. The exit status is 1 if there is an error among the findings.`,
		Example: `  hookorder check ./chart -f values.yaml -n shop
  hookorder check oci://registry.example/charts/shop --version 1.4.0
  hookorder check ./chart --live shop -n shop     # will this upgrade hang?
  hookorder check ./chart --live shop --preflight # will the cluster refuse it?
  hookorder check ./chart --repaired              # what does hookorder helm leave?
  hookorder check --format sarif --baseline known.json charts/*/`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.settings(cmd)
			write, formatErr := choose(s.Format, formats, report.Report.Text, report.Report.JSON, report.Report.SARIF, report.Report.GitHub)
			if err = cmp.Or(errors.Join(err, formatErr), s.readBaseline()); err != nil {
				return s.writeReport(nil, err)
			}
			if changed {
				if args = source.ChartsOf(args); len(args) == 0 {
					return nil
				}
			}
			loaders, done, err := a.loaders(cmd.Context(), &in, s, args)
			defer done()
			if err != nil {
				return s.writeReport(nil, err)
			}
			s.FailOn = cmp.Or(s.FailOn, check.Error)
			r, findings := a.checkAll(cmd.Context(), &in, s, loaders)
			if r.ByHand = byHand; len(r.Releases) > 0 {
				for _, warning := range r.Warnings() {
					a.say("warning: " + warning)
				}
				if err := errors.Join(write(r, a.stdout), summarize(r, s.Format)); err != nil {
					return fmt.Errorf("writing the findings: %w", err)
				}
			}
			return s.writeReport(r.Releases, cmp.Or(r.Err, findings))
		},
	}
	a.formatFlag(cmd, formats)
	a.inputFlags(cmd, &in)
	cmd.Flags().StringVar(&a.flags.BaselineFile, "baseline", "", "leave out the findings of an earlier JSON `report`")
	cmd.Flags().BoolVar(&in.preflight, "preflight", false, "with a chart and --live, also ask the cluster whether it would accept the upgrade")
	cmd.Flags().BoolVar(&changed, "charts-of", false, "take the arguments as changed files, and check the charts that hold them")
	cmd.Flags().StringVar(&a.flags.SourceRoot, "source-root", "", "for rendered input, the chart's `folder` or the one that holds it")
	cmd.Flags().BoolVar(&a.flags.Notes, "notes", false, "show the notes too, and do not just count them")
	cmd.Flags().BoolVar(&byHand, "by-hand", false, "show the changes to the chart too, where a command can spare you them")
	cmd.Flags().BoolVar(&a.flags.Repaired, "repaired", false, "leave out what \"hookorder helm\" repairs, given the same --fix")
	a.sharedFlags(cmd)
	cmd.Flag("target").Usage = "judge for another `installer` than Helm: argocd or marketplace"
	cmd.Flag("fix").Usage = "with --repaired, a `fix` that the deploy is given (repeatable)"
	cmd.Flag("deployer").Usage = "with --repaired, a `glob` that the deploy is given (repeatable)"
	hide(cmd, "client-side", "scope", "order", "helm-flag")
	return cmd
}

// standInTarget returns the target that `hookorder helm` repairs for, under the Helm on PATH or else Helm 3.
var standInTarget = sync.OnceValue(func() string {
	if helmAtHand() > 3 {
		return target.Helm4.Name
	}
	return target.Order.Name
})

// summarize adds all findings to the summary of a step of GitHub Actions, which shows only a few annotations.
func summarize(r report.Report, format string) error {
	if format != "github" {
		return nil
	}
	return addToStepSummary(r.StepSummary)
}

// checkAll checks several releases at once, and reports them in the order of the input.
func (a *app) checkAll(ctx context.Context, in *inputs, s settings, loaders []source.Loader) (r report.Report, findings error) {
	releases, errs := make([]report.Release, len(loaders)), make([]error, len(loaders))
	slots, finished := make(chan struct{}, 2*runtime.GOMAXPROCS(0)), make(chan struct{}) // much of a live release's time is the network's
	for i, load := range loaders {
		go func() {
			slots <- struct{}{}
			releases[i], errs[i] = checkOne(ctx, in, s, load)
			<-slots
			finished <- struct{}{}
		}()
	}
	showProgress := len(loaders) > 1 && isTerminal(a.stderr)
	for i := range loaders {
		if showProgress {
			fmt.Fprintf(a.stderr, "\rchecked %d of %d releases", i, len(loaders))
		}
		<-finished
	}
	if showProgress {
		fmt.Fprint(a.stderr, "\r\x1b[K")
	}
	r = report.Report{Version: Version(), Color: wantsColor(a.stdout), Notes: s.Notes || s.FailOn == check.Note}
	for i, release := range releases {
		switch {
		case release.Result != nil:
			r.Add(release)
			findings = cmp.Or(findings, errs[i])
		case errors.Is(errs[i], source.ErrNeedsValues):
			a.say("warning: " + errs[i].Error())
		default:
			r.Err = errors.Join(r.Err, errs[i])
		}
	}
	return r, findings
}

func checkOne(ctx context.Context, in *inputs, s settings, load source.Loader) (report.Release, error) {
	input, err := load(ctx)
	if err != nil {
		return report.Release{}, err
	}
	options := s.optionsFor(input)
	if s.Repaired {
		options.Route, options.Fallback = installer.StandIn, standInTarget()
	}
	result, err := engine.Check(options, strings.NewReader(input.Manifests))
	if s.Repaired && result != nil {
		checked := result
		if result, err = engine.Render(options, strings.NewReader(input.Manifests)); result != nil {
			result.Changes, result.Hookless = nil, checked.Hookless
		}
	}
	if errors.Is(err, engine.ErrNoObjects) && (input.Chart != "" || input.Stored != nil || input.Part != "") { // Helm has not failed
		result, err = &engine.Result{}, nil
	}
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		fault.Line += input.LinesBefore
	}
	if result != nil {
		for i := range result.Findings {
			result.Findings[i].Line += input.LinesBefore
		}
	}
	release := report.NewRelease(input, result, s.SourceRoot)
	if in.preflight && result != nil {
		verdict, askErr := askCluster(ctx, options, input)
		if askErr != nil {
			return report.Release{}, named(input, askErr)
		}
		err = result.Add(findingsIn(verdict, input), options.FailOn)
		release.Notices = append(release.Notices, verdict.Notes...)
	}
	if input.Stored != nil {
		release.Notices = liveNotices(ctx, in, s, *input.Stored)
	}
	return release, named(input, err)
}

// liveNotices tells in a line why a stored release is not deployed, and points to the whole account.
func liveNotices(ctx context.Context, in *inputs, s settings, stored helm.Release) []string {
	command, err := in.helm(stored.Namespace)
	if err != nil || stored.Info.Status == "deployed" {
		return nil
	}
	s.LogLines = new(0)
	diagnoses, err := examine(ctx, s, command, []string{stored.Name}, false)
	if err != nil {
		return nil
	}
	line := diagnoses[0].Headline()
	if causes := diagnoses[0].Causes; len(causes) > 0 {
		line += ", and " + causes[0].Headline() + ": " + causes[0].Detail[0].Text
	}
	return []string{line, "For the whole account: hookorder why " + stored.Name + " " + command.Place(stored.Namespace)}
}

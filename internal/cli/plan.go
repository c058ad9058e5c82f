package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/internal/report"
)

func (a *app) planCommand() *cobra.Command {
	formats := []string{"text", "json", "mermaid"}
	in := inputs{whole: true}
	cmd := &cobra.Command{
		Use:   "plan [CHART|FILE]",
		Short: "Show what is created when, and what hookorder changes",
		Long: `Show, for each hook event, what is created in which order; then what hookorder
changes, and for which field. The default target here is helm4: Helm 4 with the
post-renderer. It says what your own Helm would do otherwise.`,
		Example: `  hookorder plan ./chart --release shop -n shop
  hookorder plan ./chart --live shop -n shop      # what does this upgrade change?
  hookorder plan --format mermaid rendered.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			s, err := a.settings(cmd)
			write, formatErr := choose(s.Format, formats, report.Plan.Text, report.Plan.JSON, report.Plan.Mermaid)
			if err = errors.Join(err, formatErr); err != nil {
				return s.writeReport(nil, err)
			}
			input, err := a.loadOne(cmd.Context(), &in, s, files)
			if err != nil {
				return s.writeReport(nil, err)
			}
			options := s.optionsFor(input)
			options.Fallback = target.Helm4.Name
			result, err := engine.Render(options, strings.NewReader(input.Manifests))
			if err = a.show(s, input, result, named(input, err)); err != nil {
				return err
			}
			plan := report.NewPlan(result, helmAtHand())
			if input.Previous != nil {
				options.Previous, options.FailOn = nil, ""
				previous, err := engine.Render(options, strings.NewReader(input.Previous.Manifests))
				if err != nil {
					return fmt.Errorf("the previous revision: %w", err)
				}
				plan.Since(previous)
			}
			if s.Format == "mermaid" { // a picture has no place for this
				a.alert(message(append([]string{"this is the plan for " + plan.Installer}, plan.Differences...)))
			}
			return write(plan, a.stdout)
		},
	}
	a.formatFlag(cmd, formats)
	a.inputFlags(cmd, &in)
	a.sharedFlags(cmd)
	return cmd
}

// helmAtHand returns the major version of the user's Helm, or 0 if there is none.
func helmAtHand() int {
	program, err := helm.Find()
	if err != nil {
		return 0
	}
	abilities, _ := helm.Parse(program, nil).Abilities()
	return abilities.Major
}

// loadOne returns the one release of an input. For a chart, that is the one with the given values.
func (a *app) loadOne(ctx context.Context, in *inputs, s settings, args []string) (source.Release, error) {
	loaders, done, err := a.loaders(ctx, in, s, args)
	defer done()
	if err != nil {
		return source.Release{}, err
	}
	if len(loaders) == 0 {
		return source.Release{}, errors.New("a library chart has no objects")
	} else if len(loaders) > 1 && !slices.ContainsFunc(args, in.isChart) {
		return source.Release{}, fmt.Errorf("plan shows one release, and --live %q matches %d", in.live, len(loaders))
	}
	return loaders[0](ctx)
}

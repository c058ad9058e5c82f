package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/chart"
	"github.com/hookorder/hookorder/internal/repair/target"
)

func (a *app) chartCommand() *cobra.Command {
	var name, version string
	cmd := &cobra.Command{
		Use:   "chart DIR",
		Short: "Write the repaired manifests as a chart, so that Helm 3 runs the hooks",
		Long: `Helm 3 hides hooks from a post-renderer. This repairs the output of helm template
as for Helm 4 without server-side apply, and writes it as a static chart.
DIR is replaced only if hookorder wrote it.`,
		Example: `  # Add --is-upgrade if the release exists
  helm template shop ./chart -n shop --include-crds --validate --dry-run=server |
    hookorder chart ./rendered --release shop -n shop
  helm upgrade --install shop ./rendered -n shop`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.settings(cmd)
			if a.flags.Target != "" && s.Target != "" && s.Target != target.Helm4.Name {
				err = errors.Join(err, fmt.Errorf("chart writes for Helm, not for --target %s", s.Target))
			}
			if args[0] == "" {
				err = errors.Join(err, errors.New("chart needs the name of a folder"))
			}
			if err != nil {
				return s.writeReport(nil, err)
			}
			options := s.statedOptions()
			options.Target, options.Route = target.Helm4.Name, installer.StaticChart
			if isTerminal(a.stdin) {
				return s.writeReport(nil, errNoInput)
			}
			result, err := a.render(s, options, a.stdin)
			if err != nil {
				return err
			}
			if err := a.writeChart(cmd.Context(), result.Manifests(), args[0], name, version); err != nil {
				return s.writeReport(only(result), err)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the chart's `name` (default: from DIR)")
	cmd.Flags().StringVar(&version, "version", "", "the chart's `version` (default: one that changes with its content)")
	a.sharedFlags(cmd)
	hide(cmd, "target", "client-side", "scope")
	return cmd
}

func (a *app) writeChart(ctx context.Context, manifests, dir, name, version string) error {
	stream, err := manifest.Read(strings.NewReader(manifests))
	if err != nil {
		return err
	}
	c, err := chart.New(stream, cmp.Or(name, chart.Slug(filepath.Base(dir))), version)
	if err != nil {
		return err
	}
	if err := c.Write(interruptible(ctx), dir); err != nil {
		return err
	}
	a.say("wrote " + dir)
	if c.Secrets > 0 {
		a.say("warning: the chart holds Secrets in plain text. Generated passwords change at each rendering, " +
			"and an upgrade replaces the live ones, unless helm template ran with --dry-run=server and the chart looks them up")
	}
	return nil
}

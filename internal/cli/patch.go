package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/private"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/repair/chart"
	"github.com/hookorder/hookorder/internal/repair/patch"
	"github.com/hookorder/hookorder/internal/repair/target"
)

type patchFlags struct {
	inputs
	write bool
	out   string
}

func (a *app) patchCommand() *cobra.Command {
	var p patchFlags
	cmd := &cobra.Command{
		Use:   "patch CHART",
		Short: "Change a chart's source, so that its hooks work under any installer",
		Long: `Add a helper template with which the chart gives its hooks renamed copies of the
accounts, roles, Secrets and ConfigMaps that they need too early or too late.
A hook changes only at the events where it was faulty. The values only find the
faults: the patched chart still takes others.

With no flag it prints a diff, and changes nothing. The exit status is 1 if a
fault stays that no copy can serve.`,
		Example: `  hookorder patch ./chart --set migration.enabled=true | git apply
  hookorder patch oci://registry.example/charts/shop --version 1.4.0 -f values.yaml --out ./shop`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.settings(cmd)
			if info, _ := os.Stat(args[0]); p.write && (info == nil || !info.IsDir()) {
				err = errors.Join(err, errors.New("--write changes a chart's folder: for any other chart, use --out"))
			} else if cmd.Flags().Changed("out") && p.out == "" {
				err = errors.Join(err, errors.New("--out needs the name of a folder"))
			}
			if err != nil {
				return err
			}
			return a.patch(interruptible(cmd.Context()), &p, s, args[0])
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.BoolVar(&p.write, "write", false, "change the chart's folder")
	f.StringVar(&p.out, "out", "", "write a patched copy to the `folder`")
	cmd.MarkFlagsMutuallyExclusive("write", "out")
	p.addChartFlags(cmd)
	f.StringVar(&a.flags.Target, "target", "", "with argocd, also serve hooks that fail only under that `installer`")
	f.StringVar(&a.flags.Release, "release", "", "the release's `name` to render with")
	f.StringVarP(&a.flags.Namespace, "namespace", "n", "", "the `namespace` to render with")
	f.StringVar(&a.configFile, "config", "", "read settings from the YAML `file`; flags win")
	return cmd
}

func (a *app) patch(ctx context.Context, p *patchFlags, s settings, named string) error {
	work, err := private.Anywhere(standin.FolderPrefix)
	if err != nil {
		return err
	}
	defer work.Remove() //nolint:errcheck // a later run sweeps up what stays
	s.Namespace = cmp.Or(s.Namespace, "default")
	base, err := p.helm(s.Namespace)
	if err != nil {
		return err
	}
	path, err := p.fetch(ctx, base, named, work.Path)
	if err != nil {
		return err
	}
	job := patch.Job{Graph: s.statedOptions().Graph(), ArgoCD: s.Target == target.ArgoCD.Name}
	if job.Files, err = patch.Load(path); err != nil {
		return err
	}
	renderer, err := a.renderer(&p.inputs, base, s, nil)
	if err != nil {
		return err
	}
	if renderer.Origin = helm.Redacted(named); !source.IsLibrary(path) {
		job.Renderings = a.renderings(renderer, path, filepath.Join(work.Path, "rendered"))
	}
	result, err := job.Run(ctx)
	if errors.As(err, new(patch.Unverified)) {
		return failure{err}
	} else if err != nil {
		return err
	}
	if err := a.deliver(ctx, p, path, job.Files, result); err != nil {
		return err
	}
	for _, note := range result.Notes {
		a.say("note: " + note)
	}
	for _, message := range result.Unserved {
		a.say(message)
	}
	if len(result.Unserved) > 0 {
		return exitStatus(exitFailed)
	}
	return nil
}

// renderings returns one for the given values, and one for each file of the chart's ci/.
func (a *app) renderings(renderer source.Renderer, path, folder string) []patch.Rendering {
	examples := source.Examples(path)
	var all []patch.Rendering
	for _, example := range slices.Concat([]string{""}, examples) {
		tried, unusable := false, false
		all = append(all, func(ctx context.Context, files patch.Files, upgrade bool) (string, error) {
			if unusable {
				return "", nil
			} else if err := errors.Join(os.RemoveAll(folder), chart.Replace(ctx, folder, files, 0o700, nil)); err != nil {
				return "", err
			}
			command := renderer
			if upgrade {
				command.Template = command.Template.With("is-upgrade", "true")
			}
			manifests, err := command.Render(ctx, folder, example)
			// A chart with examples may require values, and an example may be out of date.
			if unusable, tried = err != nil && !tried && ctx.Err() == nil && (example != "" || len(examples) > 0 && !renderer.HasValues), true; unusable {
				a.say("warning: the chart does not render with " + cmp.Or(example, "its default values") + ": " + err.Error())
				return "", nil
			}
			return manifests, err
		})
	}
	return all
}

func (a *app) deliver(ctx context.Context, p *patchFlags, path string, files patch.Files, result patch.Result) (err error) {
	did := "gave copies to " + strings.Join(result.Served, ", ")
	if len(result.Served) == 0 {
		did = "no hook gets a copy"
	}
	switch {
	case p.out != "":
		if err = result.Copy(ctx, files, p.out); err == nil {
			a.say("wrote " + p.out + ": " + did)
		}
	case len(result.Changed) == 0:
	case p.write:
		if err = result.Write(path); err == nil {
			a.say("patched " + path + ": " + did)
		}
	default:
		here, _ := os.Getwd()
		absolute, _ := filepath.Abs(path)
		folder, _ := filepath.Rel(here, absolute)
		if info, _ := os.Stat(path); info == nil || !info.IsDir() || !filepath.IsLocal(folder) {
			folder = ""
			a.say("the diff's paths start in the chart's folder")
		}
		_, err = io.WriteString(a.stdout, result.Diff(files, filepath.ToSlash(folder)))
	}
	return err
}

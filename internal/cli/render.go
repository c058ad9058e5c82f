package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/krm"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/internal/report"
)

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hookorder",
		Short: "Install RBAC and ServiceAccounts ahead of the Jobs and workloads that use them",
		Long: `hookorder is a Helm post-renderer. It reads rendered manifests on stdin and writes them
on stdout, with pre-install hooks and weights that put roles, accounts and whatever else
a pod needs ahead of that pod. Given a ResourceList, it is a function for kustomize and kpt.`,
		Example: `  # Helm 4. Once, first: hookorder plugin install
  helm install shop ./chart -n shop --post-renderer hookorder

  # Helm 3 ignores added hooks, so put hookorder in front. This works with Helm 4 too
  hookorder helm upgrade --install shop ./chart -n shop

  # A deploy hangs or has failed: what is the cause?
  hookorder why shop -n shop

  # Find a chart's faults, and repair its source
  hookorder check ./chart
  hookorder patch ./chart | git apply`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(a.stdin) {
				return cmd.Help()
			}
			return a.postRender(cmd)
		},
	}
	a.sharedFlags(cmd)
	return cmd
}

// postRender repairs standard input, which is manifests or a function's ResourceList.
func (a *app) postRender(cmd *cobra.Command) error {
	s, err := a.settings(cmd)
	if err != nil {
		return s.writeReport(nil, err)
	}
	input, err := manifest.Decode(a.stdin)
	if err != nil {
		return s.writeReport(nil, err)
	}
	if list, err := krm.Read(input); err != nil {
		return s.writeReport(nil, err)
	} else if list != nil {
		return a.runFunction(cmd, s, list)
	}
	options := s.callersOptions(caller.Find())
	if caller.AsPlugin() && strings.TrimSpace(input) == "" { // nothing in it says that it is Helm 4's
		options.Fallback = target.Helm4.Name
	}
	result, err := a.render(s, options, manifest.Decoded(input))
	if err != nil {
		return err
	}
	_, err = result.WriteTo(a.stdout)
	if err = errors.Join(err, a.stdout.Close()); err != nil { // a full disk may show only on closing
		return s.writeReport(only(result), fmt.Errorf("writing the manifests: %w", err))
	}
	return nil
}

// callersOptions returns those for the release that the calling Helm, if any, works on.
func (s settings) callersOptions(c caller.Caller) engine.Options {
	options := s.statedOptions()
	if c.Helm != nil {
		options = s.options(c.Helm.Release(), c.Helm.Namespace)
	}
	c.Complete(&options)
	return options
}

func terminalDevice() string {
	if runtime.GOOS == "windows" {
		return "CONOUT$"
	}
	return "/dev/tty"
}

// render repairs manifests, and tells the user what is left.
func (a *app) render(s settings, options engine.Options, manifests io.Reader) (*engine.Result, error) {
	result, err := engine.Render(options, manifests)
	return result, a.show(s, source.Release{}, result, err)
}

// show tells the user what a repair left, writes the report, and returns the error that the run ends with.
func (a *app) show(s settings, input source.Release, result *engine.Result, err error) error {
	if result == nil {
		return s.writeReport(nil, err)
	}
	release := report.NewRelease(input, result, "")
	a.alertOf(release, err)
	return s.writeReport([]report.Release{release}, err)
}

// alertOf shows the warnings, the errors, and any other findings that have failed the run.
func (a *app) alertOf(release report.Release, err error) {
	var text strings.Builder
	for _, warning := range release.Warnings {
		text.WriteString("hookorder: warning: " + report.Plain(warning) + "\n")
	}
	shown := map[check.Severity]bool{check.Error: true}
	if failed, ok := errors.AsType[*engine.FindingsError](err); ok {
		for _, f := range failed.Findings {
			shown[f.Severity] = true
		}
	}
	for _, fault := range report.Faults(release.Findings) {
		if shown[fault[0].Severity] {
			text.WriteString(report.Report{Color: wantsColor(a.stderr)}.Fault(release, fault))
		}
	}
	if text.Len() > 0 {
		a.alert(text.String())
	}
}

// only is the releases of a report on standard input.
func only(result *engine.Result) []report.Release {
	return []report.Release{report.NewRelease(source.Release{}, result, "")}
}

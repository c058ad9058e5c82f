package cli

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/postrender"
)

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hookorder",
		Short: "Install RBAC and ServiceAccounts ahead of the Jobs and workloads that use them",
		Long: `hookorder is a Helm post-renderer. It reads rendered manifests on stdin and writes
them on stdout, so that roles, bindings, ServiceAccounts and whatever else a pod
needs exist before the pod does.`,
		Example: `  # Put hookorder in front of your Helm command
  hookorder helm upgrade --install shop ./chart -n shop

  # Or use it as a post-renderer. Helm 4 runs those as plugins; Helm 3 finds hookorder on PATH
  hookorder plugin install
  helm install shop ./chart -n shop --post-renderer hookorder

  # See the hook annotations and weights
  helm template ./chart | hookorder

  # Name every ordering and RBAC fault before the install
  helm template shop ./chart -n shop | hookorder check -n shop`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isTerminal(a.stdin) {
				return cmd.Help()
			}
			s, err := a.settings(cmd)
			if err != nil {
				return s.writeReport(nil, err)
			}
			caller.Find().Complete(&s.Options)
			if caller.AsPlugin() && a.inputIsBlank() { // nothing in it says that it is Helm 4's
				s.Fallback = postrender.TargetHelm4
			}
			result, err := a.render(s, stdinName)
			if err != nil {
				return err
			}
			_, err = result.WriteTo(a.stdout)
			if err = errors.Join(err, a.stdout.Close()); err != nil { // a full disk may show only on closing
				return s.writeReport([]report.Release{{Result: result}}, fmt.Errorf("writing the manifests: %w", err))
			}
			return nil
		},
	}
	a.sharedFlags(cmd)
	return cmd
}

func terminalDevice() string {
	if runtime.GOOS == "windows" {
		return "CONOUT$"
	}
	return "/dev/tty"
}

// render runs a repair, shows what it could not repair, and writes the report.
func (a *app) render(s settings, file string) (*postrender.Result, error) {
	result, err := a.process(file, postrender.Renderer{Options: s.Options}.Render)
	return result, a.show(s, file, result, err)
}

// show tells the user what a repair left, and returns the error that it ends with.
func (a *app) show(s settings, file string, result *postrender.Result, err error) error {
	if result == nil {
		return s.writeReport(nil, err)
	}
	release := newRelease(file, result)
	a.alertOf(release, err)
	return s.writeReport([]report.Release{release}, err)
}

// alertOf shows the warnings, the errors, and any other findings that have failed the run.
func (a *app) alertOf(release report.Release, err error) {
	var text strings.Builder
	for _, warning := range release.Warnings {
		text.WriteString("hookorder: warning: " + report.Plain(warning) + "\n")
	}
	failed, _ := errors.AsType[*postrender.FindingsError](err)
	for i, f := range release.Findings { // the gravest come first
		if f.Severity == postrender.SeverityError || failed != nil && i < len(failed.Findings) {
			text.WriteString(report.Report{Color: wantsColor(a.stderr)}.Finding(release, f))
		}
	}
	if text.Len() > 0 {
		a.alert(text.String())
	}
}

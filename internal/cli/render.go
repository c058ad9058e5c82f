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
		Example: `  # Helm 4 runs post-renderers as plugins; Helm 3 finds hookorder on PATH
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
	if result == nil {
		return nil, s.writeReport(nil, err)
	}
	var failed *postrender.FindingsError
	var text strings.Builder
	for _, warning := range result.Warnings {
		text.WriteString("hookorder: warning: " + report.Plain(warning) + "\n")
	}
	release := newRelease(file, result)
	for i, f := range result.Findings { // the gravest come first
		if f.Severity == postrender.SeverityError || errors.As(err, &failed) && i < len(failed.Findings) {
			text.WriteString(report.Report{Color: wantsColor(a.stderr)}.Finding(release, f))
		}
	}
	if text.Len() > 0 {
		a.alert(text.String())
	}
	return result, s.writeReport([]report.Release{release}, err)
}

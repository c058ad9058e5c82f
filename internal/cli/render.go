package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/plugin"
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
			useCaller(&s.Options, caller.Find())
			if runAsPlugin() && a.inputIsBlank() { // nothing in it says that it is Helm 4's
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

// useCaller fills in what the user left open from what Helm was told.
func useCaller(o *postrender.Options, c caller.Caller) {
	if o.Target == "" && os.Getenv("ARGOCD_APP_NAME") != "" {
		o.Target = postrender.TargetOrder
	}
	// Helm 3 would skip annotated objects at uninstall, so any doubt means order.
	if c.Helm == nil && !c.Unknown {
		o.Fallback = postrender.TargetAnnotate
	}
	if helm := c.Helm; helm != nil {
		o.Release, o.Namespace = cmp.Or(o.Release, helm.Release), cmp.Or(o.Namespace, helm.Namespace)
		o.ClientSide = o.ClientSide || helm.ClientSide
		// Helm forces no hook, so a copy would fail where its original does not.
		// Only a plugin can be Helm 4's, so no other run pays for asking the version.
		if o.Scope == "" && (helm.ForceConflicts || runAsPlugin() && helm.RefusesCopiesWhenAdopting()) {
			o.Scope = "needed"
		}
	}
}

func runAsPlugin() bool { return os.Getenv("HELM_PLUGIN_NAME") == plugin.Name }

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
	for _, warning := range result.Warnings {
		a.say(warning)
	}
	var failed *postrender.FindingsError
	var text strings.Builder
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

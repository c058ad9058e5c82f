package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/plugin"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/source"
)

// helmCommand is only for the help. [app.asHelm] takes the call before cobra can read Helm's flags.
func helmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "helm [HELM'S ARGUMENTS]",
		Short: "Run Helm: create what its hooks need, and name the cause if it fails",
		Long: `Stand in for Helm 3 or 4. Create what the hooks need and would not find, for Helm
to adopt, and end a failed deploy with its cause. The flags below go before "helm".
A link to this program named helm or hookorder-helm does the same.`,
		Example: `  hookorder helm upgrade --install shop ./chart -n shop
  hookorder --fail-fast --fix pending-release,stuck-hook helm upgrade --install shop ./chart -n shop --wait`,
		DisableFlagParsing: true, DisableFlagsInUseLine: true,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("a flag before helm is not one of hookorder's")
		},
	}
	shown := &app{} // defining a flag resets its variable
	shown.sharedFlags(cmd)
	shown.deployFlags(cmd)
	return cmd
}

// asHelm returns Helm's arguments, if the program is to stand in for Helm. It
// reads hookorder's own flags, which come before them, into the command.
func (a *app) asHelm(args []string) (own *cobra.Command, helmArgs []string, ok bool) {
	name := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	linked := name == "helm" || name == "hookorder-helm"
	if !linked && !slices.Contains(args[1:], "helm") {
		return nil, nil, false
	}
	own = &cobra.Command{}
	a.sharedFlags(own)
	a.deployFlags(own)
	if linked {
		return own, args[1:], true
	}
	own.Flags().SetInterspersed(false)
	if err := own.Flags().Parse(args[1:]); err != nil || own.Flags().Arg(0) != "helm" {
		return nil, nil, false
	}
	return own, own.Flags().Args()[1:], true
}

func (a *app) runHelm(own *cobra.Command, args []string) (int, error) {
	program, err := helm.Find()
	if err != nil {
		return 0, err
	}
	command, err := a.takeSettings(own, helm.Parse(program, args))
	if err != nil {
		return 0, err
	}
	a.configFile = cmp.Or(a.configFile, os.Getenv("HOOKORDER_CONFIG"))
	s, err := a.settings(own)
	if err != nil {
		return 0, s.writeReport(nil, err)
	}
	j := &judge{app: a, settings: s}
	parents := sync.OnceValue(caller.Find)
	return standin.StandIn{
		Options: s.options(command.Release(), command.Namespace),
		Render:  j.render, Check: j.check, Console: a.console(), Signals: forwardSignals, Version: Version(),
		ArgoCD: func() bool { return parents().ArgoCD }, Kustomize: func() bool { return parents().Kustomize },
		Helmfile: func() bool { return parents().Helmfile },
		LogLines: s.logLines(), FailFast: time.Duration(s.FailFast),
	}.Run(command)
}

// A judge shows what `hookorder helm` cannot repair, and writes the report.
type judge struct {
	*app
	settings settings
	rendered *engine.Result
}

func (j *judge) render(options engine.Options, manifests []byte) ([]byte, error) {
	result, err := engine.Render(options, bytes.NewReader(manifests))
	if err = j.show(j.settings, source.Release{}, result, err); err != nil {
		return nil, err
	}
	j.rendered = result
	return []byte(result.Manifests()), nil
}

// check follows render with the hooks that Helm 3 has kept from it.
func (j *judge) check(options engine.Options, manifests string) error {
	whole, err := engine.Check(options, strings.NewReader(manifests))
	if whole == nil {
		return nil // it has no objects
	}
	shown := map[string]check.Severity{}
	for _, f := range j.rendered.Findings {
		shown[f.Fingerprint] = f.Severity
	}
	news := engine.Result{Findings: slices.DeleteFunc(slices.Clone(whole.Findings), func(f engine.Finding) bool {
		return shown[f.Fingerprint] == f.Severity
	})}
	j.alertOf(only(&news)[0], err)
	j.rendered.Findings = whole.Findings
	return j.settings.writeReport(only(j.rendered), err)
}

// takeSettings moves into the flags what is meant for hookorder among Helm's
// arguments: the parameters hookorder.target and hookorder.fix, and hookorder
// itself as the post-renderer, which would else run twice.
func (a *app) takeSettings(own *cobra.Command, command helm.Command) (helm.Command, error) {
	if !command.Renders() {
		return command, nil
	}
	command, parameters := command.TakeParameters("hookorder")
	for name, value := range parameters {
		if name != "target" && name != "fix" {
			return command, fmt.Errorf("the parameter hookorder.%s is neither hookorder.target nor hookorder.fix", name)
		}
		if err := own.Flags().Set(name, value); err != nil {
			return command, err
		}
	}
	if filepath.Base(command.Value("post-renderer")) != plugin.Name {
		return command, nil
	}
	err := own.Flags().Parse(command.Values("post-renderer-args"))
	return command.Without("post-renderer", "post-renderer-args"), err
}

// relay is the post-renderer of a Helm that `hookorder helm` has started.
func (a *app) relay(socket string) error {
	var args []string
	if command := caller.Find().Helm; command != nil {
		args = command.Args()
	}
	return relay.Call(socket, args, a.stdin, a.stdout)
}

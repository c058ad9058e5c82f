package cli

import (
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
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/plugin"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/standin"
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
  hookorder --fail-fast --fix pending-release,failed-install,stuck-hook helm upgrade --install shop ./chart -n shop --wait`,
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
		return 0, s.reportOn(command.Release(), command.Namespace).writeReport(nil, err)
	}
	parents := sync.OnceValue(caller.Find)
	j := &judge{app: a, settings: s, command: command, parents: parents}
	console := a.console()
	console.Tell = j.listen(console.Tell)
	status, err := standin.StandIn{
		Options: s.options(command.Release(), command.Namespace),
		Render:  j.render, Check: j.check, Console: console, Signals: forwardSignals, Version: Version(),
		ArgoCD: func() bool { return parents().ArgoCD }, Kustomize: func() bool { return parents().Kustomize },
		Helmfile: func() bool { return parents().Helmfile },
		LogLines: s.logLines(), FailFast: time.Duration(s.FailFast), Preflight: standin.Preflight(s.Preflight),
	}.Run(command)
	return status, j.close(err)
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

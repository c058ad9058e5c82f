// Package standin is `hookorder helm`. It runs Helm in the user's place, has the rescues
// act at their moments, and has the explainer watch. It decides no write itself.
package standin

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// A StandIn runs Helm's commands in Helm's place.
type StandIn struct {
	Options engine.Options
	// Render repairs manifests, and tells the user what it could not repair.
	Render func(engine.Options, []byte) ([]byte, error)
	// Check does the same for the whole release, hooks included, and repairs nothing.
	Check   func(engine.Options, string) error
	Console Console
	// Signals returns a context that ends at the first signal, and each signal.
	Signals func() (context.Context, <-chan os.Signal)
	Version string
	// ArgoCD, Kustomize and Helmfile tell who runs the command, and are asked only for `helm template`.
	ArgoCD, Kustomize, Helmfile func() bool

	// LogLines is how much of a log is shown. FailFast is how long a hopeless cause may last, or 0 for ever.
	LogLines int
	FailFast time.Duration

	Preflight Preflight
	// AsLastInstaller has the preflight ask as whatever has deployed the release so far, and not as this Helm.
	AsLastInstaller bool
}

// A Console is where Helm's output and ours go. It may be used concurrently.
type Console struct {
	Tell           event.Sink
	Stdout, Stderr io.Writer
}

// interruptedStatus is the exit status if a signal comes before Helm has started.
const interruptedStatus = helm.SignalStatus + 2

// Run runs the command and returns Helm's exit status.
func (s StandIn) Run(command helm.Command) (int, error) {
	chosen, _ := target.Named(s.Options.Target)
	// Argo CD names a release in a way that few others do.
	forArgoCD := func() bool { return command.Value("name-template") != "" || s.ArgoCD() }
	switch verb, words := command.Verb(), command.Words(); {
	case command.On("help") || len(words) < 2:
		return command.Become()
	case verb == "template" && s.Kustomize(): // which refuses or mangles what a target adds
		return command.Become()
	case verb == "template" && (chosen.Piped || s.Options.Target != "" && forArgoCD()):
		return s.pipe(command)
	case verb == "template" && forArgoCD(): // moving hooks on a live Application is the user's choice
		return command.Become()
	case verb == "template" && command.Value("output-dir") != "":
		return s.writeFiles(command)
	case command.Renders():
		if chosen.Piped {
			s.Console.Tell.Warn("the target %s has no effect on helm %s", chosen.Name, verb)
			s.Options.Target = ""
		}
		return s.attend(command)
	case (verb == "rollback" || command.Uninstalls()) && (!command.DryRun() || command.Value("dry-run") == "server"):
		return s.attend(command)
	case verb == "secrets" && (words[1] == "install" || words[1] == "upgrade"):
		s.Console.Tell.Warn("the plugin secrets runs Helm by itself, so hookorder repairs and explains nothing. Run `hookorder helm %s ... -f secrets://FILE` instead", words[1])
	}
	return command.Become()
}

// writeFiles is for `helm template --output-dir`. Those files are for a tool such as kustomize, which refuses a copy that
// has its original's name. helmfile patches them so, and then installs the result, which is the time for repairs.
func (s StandIn) writeFiles(command helm.Command) (int, error) {
	asked := len(s.Options.Fixes)+len(s.Options.Deployers) > 0 || s.Options.Target != ""
	if !asked || s.Helmfile() {
		return command.Become()
	}
	abilities, err := command.Abilities()
	if err != nil {
		return 0, err
	} else if abilities.Major > 3 {
		return s.attend(command)
	}
	s.Console.Tell.Warn("no fix is made: Helm 3 writes the files of --output-dir without a post-renderer. Leave that flag out, and save stdout")
	return command.Become()
}

// pipe puts all that `helm template` prints through the target, hooks included.
func (s StandIn) pipe(command helm.Command) (int, error) {
	if command.Value("output-dir") != "" {
		s.Console.Tell.Warn("the target %s has no effect with --output-dir", s.Options.Target)
		return command.Become()
	}
	_, signals := s.Signals()
	var rendered bytes.Buffer
	// Helm must succeed first, or half a release could pass for a whole one.
	if status, err := command.Attend(&rendered, os.Stderr, signals); status != 0 || err != nil {
		if command.On("debug") { // which is asked for to see what is broken
			_, _ = rendered.WriteTo(os.Stdout)
		}
		return status, err
	}
	s.Options.Release = cmp.Or(s.Options.Release, command.Value("name-template"))
	s.Options.Tell(command)
	out, err := s.Render(s.Options, rendered.Bytes())
	if err == nil {
		_, err = os.Stdout.Write(out)
	}
	return 0, err
}

// attend runs the real Helm against the real cluster.
func (s StandIn) attend(command helm.Command) (int, error) {
	ctx, signals := s.Signals()
	program, command, err := s.openProgram(ctx, command)
	if ctx.Err() != nil {
		return interruptedStatus, program.close()
	} else if err != nil {
		return 0, cmp.Or(err, program.close())
	}
	defer program.close() // a later run sweeps up what stays
	return s.Deploy(ctx, command, World{program, kube.Connect(program.loggedIn(command)), signals})
}

// A World is all that a deploy touches.
type World struct {
	Helm    Helm
	Cluster *kube.Cluster
	Signals <-chan os.Signal // for Helm
}

// Deploy runs a command that renders a chart or changes a release. The context ends at the first signal.
func (s StandIn) Deploy(ctx context.Context, command helm.Command, world World) (int, error) {
	if words := command.Words(); command.Uninstalls() && len(words) > 2 { // Helm too takes them in turn, and stops at a failure
		for _, name := range words[1:] {
			if status, err := s.Deploy(ctx, command.Only(words[0], name), world); status != 0 || err != nil {
				return status, err
			}
		}
		return 0, nil
	}
	d := s.newDeploy(command, world)
	if d.rescuer == nil { // it only renders, or Helm makes up the release's name
		return d.callHelm(ctx, command, nil, world.Signals)
	}
	status, err := d.do(ctx)
	if r := d.rescuer.run; err == nil {
		d.tell(event.End{Release: r.Name, Namespace: r.Namespace, Command: command.Verb(), DryRun: command.DryRun(), ExitStatus: status})
	}
	return status, err
}

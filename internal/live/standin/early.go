// Package standin is `hookorder helm`. It stands in for Helm, creates what the
// hooks need just before they run, and lets Helm adopt it. It is the only
// package that talks to a cluster itself.
package standin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/private"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/postrender"
)

// A StandIn runs Helm's commands in Helm's place.
type StandIn struct {
	Options postrender.Options
	// Render repairs manifests, and tells the user what it could not repair.
	Render func(postrender.Options, []byte) ([]byte, error)
	// Check does the same for the whole release, hooks included, and repairs nothing.
	Check func(postrender.Options, string) error
	// Say writes a line for the user. It may be called concurrently.
	Say func(line string)
	// Signals returns a context that ends at the first signal, and each signal.
	Signals func() (context.Context, <-chan os.Signal)
	Version string
}

// FolderPrefix starts the name of a run's private folder.
const FolderPrefix = "hookorder-helm-"

// Run runs the command and returns Helm's exit status.
func (s StandIn) Run(command helm.Command) (int, error) {
	private.Sweep(os.TempDir(), FolderPrefix)
	chosen, _ := target.Named(string(s.Options.Target))
	switch verb := command.Verb(); {
	case command.On("help") || len(command.Words()) < 2:
		return command.Become()
	case verb == "template" && (chosen.Piped || s.Options.Target != "" && rendersForArgoCD(command)):
		return s.pipe(command)
	case verb == "template" && rendersForArgoCD(command): // moving hooks on a live Application is the user's choice
		return command.Become()
	case command.Renders():
		if chosen.Piped {
			s.Say(fmt.Sprintf("warning: the target %s has no effect on helm %s", chosen.Name, verb))
			s.Options.Target = ""
		}
		return s.attend(command, (*run).install)
	case slices.Contains([]string{"uninstall", "un", "delete", "del"}, verb) && !command.DryRun() && !command.On("no-hooks"):
		return s.attend(command, (*run).uninstall)
	default:
		return command.Become()
	}
}

// rendersForArgoCD reports whether Argo CD is the caller, which names a release in a way that few others do.
func rendersForArgoCD(command helm.Command) bool {
	return command.Value("name-template") != "" || caller.Find().ArgoCD
}

// pipe puts all that `helm template` prints through the target, hooks included.
func (s StandIn) pipe(command helm.Command) (int, error) {
	if command.Value("output-dir") != "" {
		s.Say(fmt.Sprintf("warning: the target %s has no effect with --output-dir", s.Options.Target))
		return command.Become()
	}
	_, signals := s.Signals()
	var rendered bytes.Buffer
	// Helm must succeed first, or half a release could pass for a whole one.
	if status, err := command.Attend(&rendered, signals); status != 0 || err != nil {
		return status, err
	}
	s.Options.Release = cmp.Or(s.Options.Release, command.Value("name-template"))
	caller.Told(command, &s.Options)
	out, err := s.Render(s.Options, rendered.Bytes())
	if err == nil {
		_, err = os.Stdout.Write(out)
	}
	return 0, err
}

// A run is one Helm command that hookorder takes part in.
type run struct {
	StandIn
	ctx     context.Context // ends at the first signal
	signals <-chan os.Signal
	command helm.Command
	folder  string
	cluster *cluster
}

// attend prepares a run, and clears up after it.
func (s StandIn) attend(command helm.Command, do func(*run) (int, error)) (status int, err error) {
	r := &run{StandIn: s}
	r.ctx, r.signals = s.Signals()
	folder, err := private.New(os.TempDir(), FolderPrefix)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, folder.Remove()) }()
	r.folder = folder.Path

	saved := make(chan error, 1)
	go func() { // standard input may never end
		repeatable, err := command.Repeatable(folder.Path, os.Stdin)
		r.command = repeatable
		saved <- err
	}()
	select {
	case <-r.ctx.Done():
		return interruptedStatus, nil
	case err := <-saved:
		if err != nil {
			return 0, err
		}
	}
	r.cluster = newCluster(r.command)
	return do(r)
}

// interruptedStatus is the exit status if a signal comes before Helm has started.
const interruptedStatus = helm.SignalStatus + 2

func (r *run) sayf(format string, args ...any) { r.Say(fmt.Sprintf(format, args...)) }

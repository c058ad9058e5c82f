package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/plugin"
	"github.com/hookorder/hookorder/internal/host/private"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// Helm is Helm as a deploy uses it: the user's program, or in tests a model.
type Helm interface {
	Abilities() helm.Abilities
	// Relays returns why Helm cannot be given a post-renderer, or nil.
	Relays() error
	// Run runs a command to its end, and returns its exit status.
	Run(command helm.Command, call Call) (int, error)
	// Preview runs a command that changes nothing, and returns the release that it prints. render may be nil.
	Preview(ctx context.Context, command helm.Command, render relay.Handler) (helm.Release, error)
}

// A Call is what Helm is run with.
type Call struct {
	// Render is its post-renderer, which comes after the user's own. It may be nil.
	Render relay.Handler
	// Failed is told if the user's own fails on some manifests.
	Failed         func(manifests []byte, err error)
	Stdout, Stderr io.Writer
	Signals        <-chan os.Signal
	// Ended is called when Helm has ended, so that a Render that is under way can give up. It may be nil.
	Ended func()
}

// FolderPrefix starts the name of a run's private folder.
const FolderPrefix = "hookorder-helm-"

// relayPlugin is the name of the plugin that exists for one run under Helm 4.
const relayPlugin = "hookorder-relay"

// A program is the user's Helm. It starts this program as its post-renderer, which relays the call to a socket in the folder.
type program struct {
	abilities helm.Abilities
	folder    *private.Folder
	noRelay   error
	relay     string   // the value of --post-renderer
	env       []string // that makes Helm find it
	sockets   atomic.Int32
	// kubeconfig, unless it is "", has Helm log in through this process.
	kubeconfig string
	stopLogin  func()
	// theirs makes the command of the user's own post-renderer. It is nil if there is none.
	theirs func() (*exec.Cmd, error)
}

// openProgram also returns the command in a form that can be run more than once.
func (s StandIn) openProgram(ctx context.Context, command helm.Command) (*program, helm.Command, error) {
	p := &program{stopLogin: func() {}}
	var err error
	if p.abilities, err = command.Abilities(); err != nil {
		return p, command, err
	}
	if p.folder, p.noRelay = private.Anywhere(FolderPrefix); p.noRelay != nil {
		return p, command, nil //nolint:nilerr // Helm can still run, and the deploy says what it then lacks
	}
	if command.Renders() {
		if err := p.findTheirs(ctx, command); err != nil {
			return p, command, err
		}
		p.noRelay = p.register(s.Version)
	}
	if command, err = repeatable(ctx, command); err != nil {
		return p, command, err
	}
	if command.IsScript() { // which may choose the cluster, and would override our KUBECONFIG
		return p, command.Probed(p.folder.Path), nil
	}
	p.kubeconfig, p.stopLogin, _ = kube.ShareLogin(command, p.folder.Path) // else each client logs in by itself
	return p, command, nil
}

// repeatable gives up at a signal, since standard input may never end.
func repeatable(ctx context.Context, command helm.Command) (helm.Command, error) {
	var repeated helm.Command
	read := make(chan error, 1)
	go func() {
		var err error
		repeated, err = command.Repeatable(os.Stdin)
		read <- err
	}()
	select {
	case <-ctx.Done():
		return command, ctx.Err()
	case err := <-read:
		return repeated, err
	}
}

// loggedIn returns a command that gets its credentials from this process, if the user has a credential plugin.
func (p *program) loggedIn(command helm.Command) helm.Command {
	if p.kubeconfig != "" {
		command = command.Without("kubeconfig")
		command.Env = append(slices.Clip(command.Env), "KUBECONFIG="+p.kubeconfig)
	}
	return command
}

func (p *program) close() error {
	if p.stopLogin(); p.folder == nil {
		return nil
	}
	return p.folder.Remove()
}

func (p *program) Abilities() helm.Abilities { return p.abilities }

func (p *program) Relays() error { return p.noRelay }

func (p *program) register(version string) (err error) {
	if p.relay, err = os.Executable(); err != nil || p.abilities.Major == 3 {
		return err
	}
	folder := filepath.Join(p.folder.Path, "plugins")
	err = plugin.InstallAs(relayPlugin, folder, p.relay, version)
	p.relay, p.env = relayPlugin, []string{"HELM_PLUGINS=" + folder}
	if err == nil && plugin.Gather(folder, plugin.DefaultDirs()) != nil { // on Windows a link takes a privilege
		p.env[0] = "HELM_PLUGINS=" + strings.Join(append(plugin.DefaultDirs(), folder), string(filepath.ListSeparator))
	}
	return err
}

func (p *program) findTheirs(ctx context.Context, command helm.Command) error {
	name, args := command.Value("post-renderer"), command.Values("post-renderer-args")
	if name == "" {
		return nil
	}
	p.theirs = func() (*exec.Cmd, error) {
		if p.abilities.Major > 3 {
			return plugin.PostRenderer(ctx, plugin.DefaultDirs(), name, args)
		}
		cmd := exec.CommandContext(ctx, name, args...)
		return cmd, cmd.Err
	}
	_, err := p.theirs()
	return err
}

func (p *program) runTheirs(manifests []byte) ([]byte, error) {
	if p.theirs == nil {
		return manifests, nil
	}
	cmd, err := p.theirs()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(manifests), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("your post-renderer %s failed: %w: %s", cmd.Path, err, bytes.TrimSpace(stderr.Bytes()))
	} else if len(bytes.TrimSpace(out)) == 0 && p.abilities.Major > 3 {
		return nil, fmt.Errorf("your post-renderer %s wrote nothing", cmd.Path) // as Helm 4 would complain
	}
	return out, nil
}

// through returns the command with a handler in the place of its post-renderer.
func (p *program) through(command helm.Command, render relay.Handler) (_ helm.Command, stop func(), err error) {
	if command = p.loggedIn(command); render == nil {
		return command, func() {}, nil
	}
	socket := filepath.Join(p.folder.Path, "socket-"+strconv.Itoa(int(p.sockets.Add(1))))
	command = command.Without("post-renderer", "post-renderer-args").With("post-renderer", p.relay)
	command.Env = slices.Concat(command.Env, p.env, []string{relay.Variable + "=" + socket})
	stop, err = relay.Serve(socket, render)
	return command, stop, err
}

func (p *program) Run(command helm.Command, call Call) (int, error) {
	render := call.Render
	if render != nil {
		render = func(request relay.Request) ([]byte, error) {
			theirs, err := p.runTheirs(request.Input)
			if err != nil {
				call.Failed(request.Input, err) // Helm 4 would not show it
				return nil, errStopped
			}
			request.Input = theirs
			return call.Render(request)
		}
	}
	command, stop, err := p.through(command, render)
	if err != nil {
		return 0, err
	}
	defer stop()
	if call.Ended != nil {
		defer call.Ended()
	}
	return command.Attend(call.Stdout, call.Stderr, call.Signals)
}

var errStopped = errors.New("stopped before Helm changed anything")

func (p *program) Preview(ctx context.Context, command helm.Command, render relay.Handler) (helm.Release, error) {
	command, stop, err := p.through(command, render)
	if err != nil {
		return helm.Release{}, err
	}
	defer stop()
	if command.Verb() != "template" {
		return command.ReadRelease(ctx)
	}
	out, err := command.Without("debug", "output-dir", "show-only").Output(ctx)
	return helm.Release{Manifest: string(out)}, err
}

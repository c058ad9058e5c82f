package standin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/plugin"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/postrender"
)

// An install is a run of a verb that renders a chart: install, upgrade, template or diff.
type install struct {
	*run
	abilities helm.Abilities
	// writes is set if Helm will change the cluster.
	writes bool
	// fallback tells why nothing can be created early, or is "".
	fallback string
	// theirs makes the command of the user's own post-renderer. It is nil if there is none.
	theirs func() (*exec.Cmd, error)
	// replay is what the post-renderer of a dry run answers.
	replay atomic.Pointer[[]byte]

	// These are set by the post-renderer, and read once Helm has ended.
	rendered bool
	journal  *journal
}

func (r *run) install() (int, error) {
	abilities, err := r.command.Abilities()
	if err != nil {
		return 0, err
	}
	verb := r.command.Verb()
	i := &install{run: r, abilities: abilities, writes: (verb == "install" || verb == "upgrade") && !r.command.DryRun()}
	i.chooseRoute()
	if err := i.interpose(); err != nil {
		return 0, err
	}
	stopReplay, err := relay.Serve(i.socket("replay"), func(relay.Request) ([]byte, error) { return *i.replay.Load(), nil })
	if err != nil {
		return 0, err
	}
	defer stopReplay()

	whileHelmRuns, helmEnded := context.WithCancel(r.ctx)
	defer helmEnded()
	stopRender, err := relay.Serve(i.socket("render"), func(request relay.Request) ([]byte, error) {
		out, err := i.postRender(whileHelmRuns, request)
		if err != nil { // Helm 4 would not show it
			i.Say(err.Error())
			return nil, errors.New("stopped before Helm changed anything")
		}
		return out, nil
	})
	if err != nil {
		return 0, err
	}
	status, err := i.through("render").Attend(os.Stdout, r.signals)
	helmEnded()
	stopRender()
	i.settle(status)
	return status, err
}

// chooseRoute falls back on the plain post-renderer where nothing can be created early.
func (i *install) chooseRoute() {
	i.Options.Route = repair.EarlyCreation
	if i.abilities.Major > 3 { // an empty release does not show who rendered it
		i.Options.Fallback = postrender.TargetHelm4
	}
	switch {
	case i.abilities.CannotAdopt:
		i.fallback = "Helm 4.0.0 cannot adopt objects"
	case i.writes && i.command.Release() == "":
		i.fallback = "the release's name is not stated"
	default:
		return
	}
	if i.Options.Route = repair.PostRenderer; i.abilities.Major > 3 {
		i.Options.Scope = cmp.Or(i.Options.Scope, postrender.ScopeNeeded)
	}
}

// interpose puts this program in the place of Helm's post-renderer, and keeps the user's to run first.
func (i *install) interpose() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	theirs, args, dirs := i.command.Value("post-renderer"), i.command.Values("post-renderer-args"), plugin.DefaultDirs()
	if theirs != "" {
		i.theirs = func() (*exec.Cmd, error) {
			if i.abilities.Major > 3 {
				return plugin.PostRenderer(i.ctx, dirs, theirs, args)
			}
			cmd := exec.CommandContext(i.ctx, theirs, args...)
			return cmd, cmd.Err
		}
		if _, err := i.theirs(); err != nil {
			return err
		}
	}
	if i.abilities.Major > 3 {
		folder := filepath.Join(i.folder, "plugins")
		if err := plugin.InstallAs(relayPlugin, folder, self, i.Version); err != nil {
			return err
		}
		self, i.command.Env = relayPlugin, []string{"HELM_PLUGINS=" + strings.Join(append(dirs, folder), string(filepath.ListSeparator))}
	}
	i.command = i.command.Without("post-renderer", "post-renderer-args").With("post-renderer", self)
	return nil
}

// relayPlugin is the name of the plugin that exists for one run under Helm 4.
const relayPlugin = "hookorder-relay"

func (i *install) socket(name string) string { return filepath.Join(i.folder, name) }

// through returns the command with its post-renderer on a socket.
func (i *install) through(socket string) helm.Command {
	command := i.command
	command.Env = append(slices.Clip(command.Env), relay.Variable+"="+i.socket(socket))
	return command
}

// postRender is Helm's post-renderer. When it returns, Helm records the release and runs the hooks.
func (i *install) postRender(ctx context.Context, request relay.Request) ([]byte, error) {
	manifests, err := i.runTheirs(request.Manifests)
	if err != nil {
		return nil, err
	}
	options, told := i.Options, i.command
	if told.Verb() == "diff" { // whose own flags we do not know; it runs `helm template`
		told = helm.Parse(told.Program, request.Helm)
	}
	options.Namespace = cmp.Or(options.Namespace, told.Value("namespace"), i.cluster.namespace())
	caller.Told(told, &options)
	if manifests, err = i.Render(options, manifests); err != nil || !i.writes {
		return manifests, err
	}
	i.rendered = true
	if i.fallback != "" {
		i.sayf("%s, so nothing is created early: hookorder runs only as a post-renderer", i.fallback)
	} else if err := i.prepare(ctx, options, manifests); err != nil {
		return nil, err
	}
	if name := i.command.Release(); name != "" {
		go i.explainStuckHooks(ctx, name)
	}
	return manifests, nil
}

func (i *install) runTheirs(manifests []byte) ([]byte, error) {
	if i.theirs == nil {
		return manifests, nil
	}
	cmd, err := i.theirs()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(manifests), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("your post-renderer %s failed: %w: %s", cmd.Path, err, bytes.TrimSpace(stderr.Bytes()))
	} else if len(bytes.TrimSpace(out)) == 0 && i.abilities.Major > 3 {
		return nil, fmt.Errorf("your post-renderer %s wrote nothing", cmd.Path) // as Helm 4 would complain
	}
	return out, nil
}

package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/restore"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// A rendering is what the post-renderer of a deploy knows beforehand.
type rendering struct {
	// plain is Helm 4's rendering with no post-renderer, or nil.
	plain *restore.Plain
	// bare is set if Helm is to run with no post-renderer of ours.
	bare bool
	// hooks waits for Helm 3's, which it shows only to a dry run.
	hooks func() (helm.Release, error)
}

// postRenderer returns the handler that Helm calls just before it records the release and runs the hooks, or nil for none.
func (d *deploy) postRenderer(ctx context.Context) relay.Handler {
	if !d.command.Renders() || d.bare {
		return nil
	} else if err := d.Helm.Relays(); err != nil {
		d.sayf("warning: nothing is repaired: %v", err)
		return nil
	}
	if d.run != nil && d.run.Helm.Major == 3 {
		// While Helm renders, so does its dry run, unless that has to wait for the chart's dependencies.
		if d.hooks = sync.OnceValues(func() (helm.Release, error) { return d.dryRun(ctx, nil) }); !d.command.On("dependency-update") {
			go d.hooks() //nolint:errcheck // the post-renderer gets the result
		}
	}
	return func(request relay.Request) ([]byte, error) {
		out, err := d.postRender(ctx, request)
		if err != nil { // Helm 4 would not show it
			d.sayError(err)
			return nil, errStopped
		}
		if d.run != nil && !d.journal.DryRun {
			d.journal.Name(ctx, d.run.Revision, "")
		}
		d.released.Store(new(time.Now()))
		return out, nil
	}
}

func (d *deploy) postRender(ctx context.Context, request relay.Request) ([]byte, error) {
	told := d.command
	if told.Verb() == "diff" { // whose own flags we do not know; it runs `helm template`
		told = helm.Parse(told.Program, request.Args)
	}
	options, fallback := d.options(told)
	given, err := d.restore(ctx, told, request.Input)
	if err != nil {
		return nil, err
	}
	manifests, err := d.Render(options, given)
	if errors.As(err, new(*manifest.Error)) && !options.Renames() {
		d.sayf("warning: nothing is repaired: %v", err) // Helm may make more of it, or has the words for it
		return given, nil
	} else if err != nil {
		return nil, err
	}
	if fallback != "" && !d.command.DryRun() {
		d.sayf("%s, so nothing is created early: hookorder runs only as a post-renderer", fallback)
	}
	if d.run != nil {
		if manifests, err = d.beforeHooks(ctx, options, manifests); err != nil {
			return nil, err
		}
	}
	if d.plain != nil && strings.Contains(string(manifests), "kind: List") { // Helm 4 splits a List again if it is the only document
		manifests = append(manifests, "\n---\n# end\n"...)
	}
	return manifests, nil
}

// options returns those for the repair, and why nothing can be created early if that is so.
func (d *deploy) options(told helm.Command) (options engine.Options, fallback string) {
	options, abilities := d.Options, d.Helm.Abilities()
	options.Route, options.Namespace = installer.StandIn, cmp.Or(options.Namespace, told.Value("namespace"), d.Cluster.Namespace)
	options.Tell(told)
	if abilities.Major > 3 { // an empty release does not show who rendered it
		options.Fallback = target.Helm4.Name
	}
	switch installs := told.Verb() == "install" || told.Verb() == "upgrade"; {
	case abilities.CannotAdopt && installs:
		fallback = "Helm 4.0.0 cannot adopt objects"
	case abilities.CannotAdopt:
	case installs && told.Release() == "" && !told.DryRun():
		fallback = "the release's name is not stated"
	default:
		return options, ""
	}
	if options.Route = installer.PostRenderer; abilities.Major > 3 {
		options.Scope = cmp.Or(options.Scope, target.ScopeNeeded)
	}
	return options, fallback
}

// beforeHooks has the rescues work from the bytes that Helm is about to install: a second
// rendering would have other random passwords. It returns those bytes, as Helm must have them.
func (d *deploy) beforeHooks(ctx context.Context, options engine.Options, manifests []byte) ([]byte, error) {
	r, whole := d.run, string(manifests)
	if r.History == nil {
		d.sayf("warning: nothing is created early, since the release's records cannot be read: %v", d.unreadable)
		return manifests, nil
	}
	var err error
	if r.Release, err = record.Survey(whole, options.Graph()); err != nil {
		return nil, err
	}
	d.mask.AddObjects(r.Release.Nodes)
	given := r.Release
	if r.Helm.Major == 3 {
		planned, err := d.hooks()
		if err != nil { // perhaps for a kind that Helm has only just installed from crds/
			planned, err = d.dryRun(ctx, nil)
		}
		if err != nil {
			return manifests, d.withoutDryRun(ctx, err)
		}
		whole += "\n" + planned.HookStream()
		if r.Release, err = record.Survey(whole, options.Graph()); err != nil {
			r.Release = given
			d.sayf("warning: nothing is created early for the hooks: %v", err)
		} else if err := d.Check(options, whole); err != nil {
			return nil, err
		}
		d.mask.AddObjects(slices.DeleteFunc(slices.Clone(r.Release.Nodes), r.Release.Ordinary))
		r.Random = d.randomHooks(ctx, planned)
	}
	actions, err := d.plan(ctx, rescue.BeforeHooks)
	if err != nil {
		return nil, err
	}
	if journal.Writes(actions) && !d.journal.DryRun {
		known, err := withoutUnknownKinds(given, manifests)
		if err != nil {
			return nil, err
		} else if _, err := d.dryRun(ctx, known); err != nil {
			return manifests, d.withoutDryRun(ctx, err)
		} else if err := d.checkTurn(ctx); err != nil {
			return nil, err
		}
	}
	if err := d.journal.Perform(ctx, actions...); err != nil {
		return nil, err
	} else if ctx.Err() != nil {
		return nil, journal.ErrInterrupted
	}
	return keepEmptyKeys(given, manifests, r.Adopted())
}

// withoutDryRun lets Helm go on alone. It is about to meet the same fault.
func (d *deploy) withoutDryRun(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return journal.ErrInterrupted
	}
	d.sayf("creating nothing early, since Helm's dry run fails: %v", err)
	return nil
}

// sayTheirFailure shows what the user's own post-renderer has written, which may quote the manifests.
func (d *deploy) sayTheirFailure(manifests []byte, failure error) {
	if given, err := record.Survey(string(manifests), graph.Options{}); err == nil {
		d.mask.AddObjects(given.Nodes)
	}
	d.say(strings.Split(d.mask.HideLog(failure.Error()), "\n")...)
}

// dryRun repeats the command with these manifests as the post-renderer's answer. That runs Helm's
// validation and ownership check on them. With none it costs little, and still gives Helm 3's hooks.
func (d *deploy) dryRun(ctx context.Context, manifests []byte) (helm.Release, error) {
	mode := "true"
	if d.run.Helm.DryRunsOnServer {
		mode = "server"
	}
	command := d.command.Without("dry-run", "dependency-update", "hide-secret").With("dry-run", mode)
	return d.Helm.Preview(ctx, command, func(relay.Request) ([]byte, error) { return manifests, nil })
}

// checkTurn fails if another run has recorded a revision since this one began.
func (d *deploy) checkTurn(ctx context.Context) error {
	r := d.run
	if holder, _ := d.journal.Lock(ctx); holder != nil { // its namespace may have been missing at the start
		return fmt.Errorf("another run is at work on %s: try again when it has ended", r.Name)
	}
	now, err := r.Store.History(ctx, r.Namespace, r.Name)
	if err == nil && now.Last().Version >= r.Revision {
		err = fmt.Errorf("another run has just recorded revision %d of %s: try again when it has ended", now.Last().Version, r.Name)
	}
	return err
}

// randomHooks tells the hooks that a second dry run renders differently. If that fails, none is known to be stable.
func (d *deploy) randomHooks(ctx context.Context, first helm.Release) func(*graph.Node) bool {
	second := sync.OnceValue(func() helm.Release {
		again, _ := d.dryRun(ctx, nil)
		return again
	})
	return func(n *graph.Node) bool {
		named := func(r helm.Release) []*release.Hook {
			return slices.DeleteFunc(slices.Clone(r.Hooks), func(hook *release.Hook) bool { return hook.Kind != n.Kind || hook.Name != n.Name })
		}
		return !slices.EqualFunc(named(first), named(second()), func(a, b *release.Hook) bool { return a.Manifest == b.Manifest })
	}
}

// withoutUnknownKinds takes out the ordinary resources whose CRD is among the manifests, on which a dry run would fail.
func withoutUnknownKinds(t *timeline.Helm, manifests []byte) ([]byte, error) {
	unknown := map[*manifest.Object]bool{}
	for _, n := range t.Nodes {
		if _, defined := n.Definition(); defined && t.Ordinary(n) {
			unknown[cmp.Or(n.List, n.Object)] = true
		}
	}
	if len(unknown) == 0 {
		return manifests, nil
	}
	return text(slices.DeleteFunc(slices.Clone(t.Documents), func(o *manifest.Object) bool { return unknown[o] }))
}

// keepEmptyKeys has Helm leave a key with no value in what it adopts, as it would in what it creates.
func keepEmptyKeys(t *timeline.Helm, manifests []byte, adopted []graph.Key) ([]byte, error) {
	edited := false
	for _, key := range adopted {
		if n := record.Ordinary(t, key); n != nil && (n.Is(graph.Secret) || n.Is(graph.ConfigMap)) {
			edited = restore.EmptyKeys(n.Object) || edited
		}
	}
	if !edited {
		return manifests, nil
	}
	return text(t.Documents)
}

func text(objects []*manifest.Object) ([]byte, error) {
	pieces, err := (&manifest.Stream{Objects: objects}).Text()
	return []byte(strings.Join(pieces, "")), err
}

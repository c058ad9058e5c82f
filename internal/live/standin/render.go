package standin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/restore"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// A renderer is the post-renderer of a deploy.
type renderer struct {
	settings StandIn
	world    World
	// user is the command as the user gave it, and command what Helm is given.
	user, command helm.Command
	mask          *mask.Mask
	tell          event.Sink
	rescuer       *rescuer // or nil

	// plain is Helm 4's rendering with no post-renderer, or nil.
	plain *restore.Plain
	// hooks waits for Helm 3's, which it shows only to a dry run.
	hooks func() (helm.Release, error)
	// previewed is the release of the latest dry run, for its chart and its values. It may be zero.
	previewed helm.Release
}

// A rendering is what Helm is about to install. The rescues work from these very bytes: a second one would have other random passwords.
type rendering struct {
	*renderer
	manifests []byte
	// given is their objects, and whole has Helm 3's hooks too. That is nil if nothing can be done in the cluster.
	given, whole *timeline.Helm
	wholeText    string
	// isRandom reports whether a hook of Helm 3 comes out differently each time. It may be nil.
	isRandom func(*graph.Node) bool
}

// start reports whether Helm is to have a post-renderer for a command, and prepares for its call.
func (r *renderer) start(ctx context.Context, command helm.Command) bool {
	if !command.Renders() {
		return false
	}
	if err := r.world.Helm.Relays(); err != nil {
		r.tell.Warn("nothing is repaired: %v", err)
		return false
	}
	r.command = command
	r.hooks = sync.OnceValues(func() (helm.Release, error) { return r.dryRun(ctx, nil) })
	if r.world.Helm.Abilities().Major == 3 && r.rendersAlongside() {
		go r.hooks() //nolint:errcheck // the post-renderer gets the result
	}
	return true
}

// rendersAlongside reports whether a dry run may render the chart while Helm does. Two Helms
// must not update its dependencies at once, and a Helm that only renders prints even when it fails.
func (r *renderer) rendersAlongside() bool {
	return r.rescuer != nil && !r.command.On("dependency-update")
}

func (r *renderer) render(ctx context.Context, request relay.Request) (*rendering, error) {
	command := r.command
	if command.Verb() == "diff" { // whose own flags we do not know; it runs `helm template`
		command = helm.Parse(command.Program, request.Args)
	}
	options, fallback := r.options(command)
	given, err := r.restore(ctx, command, request.Input)
	if err != nil {
		return nil, err
	}
	manifests, err := r.settings.Render(options, given)
	if errors.As(err, new(*manifest.Error)) && !options.Renames() {
		r.tell.Warn("nothing is repaired: %v", err) // Helm may make more of it, or has the words for it
		return &rendering{manifests: given}, nil
	}
	if err == nil && fallback != "" && !r.command.DryRun() {
		r.tell.Say("%s, so nothing is created early: hookorder runs only as a post-renderer", fallback)
	}
	if err != nil || r.rescuer == nil {
		return &rendering{manifests: manifests}, err
	}
	return r.survey(ctx, options, manifests)
}

// finish returns the manifests as the post-renderer's answer.
func (r *renderer) finish(manifests []byte) []byte {
	if r.plain != nil && bytes.Contains(manifests, []byte("kind: List")) { // Helm 4 splits a List again if it is the only document
		return append(manifests, "\n---\n# end\n"...)
	}
	return manifests
}

// options returns those for the repair, and why nothing can be created early if that is so.
func (r *renderer) options(command helm.Command) (options engine.Options, fallback string) {
	options, abilities := r.settings.Options, r.world.Helm.Abilities()
	options.Route, options.Namespace = installer.StandIn, cmp.Or(options.Namespace, command.Value("namespace"), r.world.Cluster.Namespace)
	options.Tell(command)
	if abilities.Major > 3 { // an empty release does not show who rendered it
		options.Fallback = target.Helm4.Name
	}
	switch installs := command.Verb() == "install" || command.Verb() == "upgrade"; {
	case abilities.CannotAdopt && installs:
		fallback = "Helm 4.0.0 cannot adopt objects"
	case abilities.CannotAdopt:
	case installs && command.Release() == "" && !command.DryRun():
		fallback = "the release's name is not stated"
	default:
		return options, ""
	}
	if options.Route = installer.PostRenderer; abilities.Major > 3 {
		options.Scope = cmp.Or(options.Scope, target.ScopeNeeded)
	}
	return options, fallback
}

// survey reads the objects of the manifests, and adds Helm 3's hooks.
func (r *renderer) survey(ctx context.Context, options engine.Options, manifests []byte) (*rendering, error) {
	rendered := &rendering{renderer: r, manifests: manifests, wholeText: string(manifests)}
	if err := r.rescuer.unreadable; err != nil {
		r.tell.Warn("nothing is created early, since the release's records cannot be read: %v", err)
		return rendered, nil
	}
	var err error
	if rendered.given, err = record.Survey(string(manifests), options.Graph()); err != nil {
		return rendered, err
	}
	r.mask.AddObjects(rendered.given.Nodes)
	if r.world.Helm.Abilities().Major > 3 {
		rendered.whole = rendered.given
		return rendered, nil
	}
	planned, err := r.hooks()
	if err != nil { // perhaps for a kind that Helm has only just installed from crds/
		planned, err = r.dryRun(ctx, nil)
	}
	rendered.given.HooksUnknown = true
	if err != nil {
		return rendered, r.withoutDryRun(ctx, err)
	}
	r.previewed = planned
	rendered.wholeText = planned.HooksAfter(rendered.wholeText)
	if rendered.whole, err = record.Survey(rendered.wholeText, options.Graph()); err != nil {
		r.tell.Warn("nothing is created early for the hooks: %v", err)
		rendered.whole = rendered.given
		return rendered, nil
	}
	r.mask.AddObjects(slices.DeleteFunc(slices.Clone(rendered.whole.Nodes), rendered.whole.Ordinary))
	rendered.isRandom = r.randomHooks(ctx, planned)
	return rendered, r.settings.Check(options, rendered.wholeText)
}

// validate has Helm check the manifests as it is about to, before anything is written for them.
func (r *renderer) validate(ctx context.Context, rendered *rendering) error {
	known, err := rendered.withoutUnknownKinds()
	if err == nil {
		_, err = r.dryRun(ctx, known)
	}
	return err
}

// withoutDryRun lets Helm go on alone. It is about to meet the same fault.
func (r *renderer) withoutDryRun(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return journal.ErrInterrupted
	}
	r.tell.Say("creating nothing early, since Helm's dry run fails: %v", err)
	return nil
}

// tellTheirFailure shows what the user's own post-renderer has written, which may quote the manifests.
func (r *renderer) tellTheirFailure(manifests []byte, failure error) {
	if given, err := record.Survey(string(manifests), graph.Options{}); err == nil {
		r.mask.AddObjects(given.Nodes)
	}
	r.tell.Fail(errors.New(r.mask.HideLog(failure.Error())))
}

// dryRun repeats the command with these manifests as the post-renderer's answer. That runs Helm's
// validation and ownership check on them. With none it costs little, and still gives Helm 3's hooks.
func (r *renderer) dryRun(ctx context.Context, manifests []byte) (helm.Release, error) {
	return r.world.Helm.Preview(ctx, r.asDryRun(r.command), func(relay.Request) ([]byte, error) { return manifests, nil })
}

func (r *renderer) asDryRun(command helm.Command) helm.Command {
	mode := "true"
	if r.world.Helm.Abilities().DryRunsOnServer {
		mode = "server"
	}
	return command.Without("dry-run", "dependency-update", "hide-secret").With("dry-run", mode)
}

// randomHooks tells the hooks that a second dry run renders differently. If that fails, none is known to be stable.
func (r *renderer) randomHooks(ctx context.Context, first helm.Release) func(*graph.Node) bool {
	second := sync.OnceValue(func() helm.Release {
		again, _ := r.dryRun(ctx, nil)
		return again
	})
	return func(n *graph.Node) bool {
		named := func(of helm.Release) []*release.Hook {
			return slices.DeleteFunc(slices.Clone(of.Hooks), func(hook *release.Hook) bool { return hook.Kind != n.Kind || hook.Name != n.Name })
		}
		return !slices.EqualFunc(named(first), named(second()), func(a, b *release.Hook) bool { return a.Manifest == b.Manifest })
	}
}

// withoutUnknownKinds takes out the ordinary resources whose CRD is among the manifests, on which a dry run would fail.
func (r *rendering) withoutUnknownKinds() ([]byte, error) {
	unknown := map[*manifest.Object]bool{}
	for _, n := range r.given.Nodes {
		if _, defined := n.Definition(); defined && r.given.Ordinary(n) {
			unknown[cmp.Or(n.List, n.Object)] = true
		}
	}
	if len(unknown) == 0 {
		return r.manifests, nil
	}
	known := slices.DeleteFunc(slices.Clone(r.given.Documents), func(o *manifest.Object) bool { return unknown[o] })
	return (&manifest.Stream{Objects: known}).Bytes()
}

// keepingEmptyKeys has Helm leave a key with no value in what it adopts, as it would in what it creates.
func (r *rendering) keepingEmptyKeys(ctx context.Context, run *rescue.Run) ([]byte, error) {
	edited := false
	for _, n := range r.given.Nodes {
		if r.given.Ordinary(n) && (n.Is(graph.Secret) || n.Is(graph.ConfigMap)) {
			edited = restore.EmptyKeys(n.Object, sync.OnceValue(func() bool { return run.Adopts(ctx, n) })) || edited
		}
	}
	if !edited {
		return r.manifests, nil
	}
	return (&manifest.Stream{Objects: r.given.Documents}).Bytes()
}

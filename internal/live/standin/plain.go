package standin

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/restore"
)

// This file keeps a chart as plain Helm 4 has it. That Helm rewrites the YAML for any post-renderer,
// and nothing in the result shows what was lost. So the chart is rendered once more without one.

// lookAhead makes that rendering, and reports whether Helm can give the chart to a post-renderer unharmed.
func (r *renderer) lookAhead(ctx context.Context) (isHarmless bool) {
	user := r.user
	if r.world.Helm.Abilities().Major < 4 || user.Verb() == "diff" || user.Value("post-renderer") != "" {
		return true
	}
	var err error
	if r.plain, err = r.renderPlain(ctx, user, "client"); err != nil {
		return user.Verb() != "template" // which fails, and only plain Helm's --debug shows where
	}
	if obstacle := r.plain.Obstacle(); obstacle != "" {
		r.tell.Warn("nothing is repaired: %s", obstacle)
		return false
	}
	// For a post-renderer, Helm 4 drops a template that has only comments, and then cannot find it.
	isEmpty := func(glob string) bool { return !r.plain.HasObjectIn(glob) }
	return !slices.ContainsFunc(user.Values("show-only"), isEmpty)
}

func (r *renderer) renderPlain(ctx context.Context, command helm.Command, mode string) (*restore.Plain, error) {
	if command = command.Without("post-renderer", "post-renderer-args", "hide-secret"); command.Verb() != "template" {
		command = command.Without("dry-run").With("dry-run", mode).With("disable-openapi-validation", "true")
	}
	rendered, err := r.previewUpgradeInMemory(ctx, command)
	if err != nil {
		rendered, err = r.world.Helm.Preview(ctx, command, nil)
	}
	if err != nil {
		return nil, err
	}
	r.previewed = rendered
	plain, err := restore.Read(rendered.Stream())
	if err != nil {
		return nil, err
	}
	plain.Printed = r.user.Verb() == "template"
	return plain, nil
}

// previewUpgradeInMemory spares Helm most of an upgrade's dry run, which is to build each object three times.
func (r *renderer) previewUpgradeInMemory(ctx context.Context, command helm.Command) (helm.Release, error) {
	if r.rescuer == nil || r.rescuer.run.Event != hooks.PreUpgrade {
		return helm.Release{}, errors.ErrUnsupported
	}
	run := r.rescuer.run
	revisions, err := run.History.ForUpgrade(ctx)
	if err != nil {
		return helm.Release{}, err
	}
	command, done, err := command.InMemory(revisions)
	if err != nil {
		return helm.Release{}, err
	}
	defer done() //nolint:errcheck // it has only been read

	rendered, err := r.world.Helm.Preview(ctx, command, nil)
	if err == nil && rendered.Version != run.Revision { // `upgrade --install` would not fail for that
		err = errors.New("the copies of the revisions have not reached Helm")
	}
	return rendered, err
}

// restore undoes Helm 4's rewriting. If the user has a post-renderer of their own, plain Helm rewrites too.
func (r *renderer) restore(ctx context.Context, command helm.Command, manifests []byte) ([]byte, error) {
	if r.world.Helm.Abilities().Major < 4 || r.user.Value("post-renderer") != "" || len(command.Words()) == 0 || command.ReadsOnce() {
		return manifests, nil
	}
	given, err := manifest.Read(bytes.NewReader(manifests))
	if err != nil {
		return manifests, nil //nolint:nilerr // the repair reports it
	}
	if r.plain == nil || command.Verb() != "template" && !r.plain.Covers(given) { // the chart looks at the cluster
		if plain, err := r.renderPlain(ctx, command, "server"); err == nil {
			r.plain = plain
		} else if r.plain == nil {
			return manifests, restore.Vet(given)
		} else {
			r.plain.Blind = true
		}
	}
	if err := r.plain.Into(given, r.installed(ctx)); err != nil {
		return nil, err
	}
	return given.Bytes()
}

// installed tells the objects that the deployed revision has as ordinary documents of the same template.
func (r *renderer) installed(ctx context.Context) func(*manifest.Object) bool {
	name := func(o *manifest.Object) [2]string { return [2]string{o.Source, o.String()} }
	deployed := sync.OnceValue(func() map[[2]string]bool {
		has := map[[2]string]bool{}
		history := r.history(ctx)
		if history == nil {
			return has
		}
		if revision, err := history.Load(ctx, history.Latest(release.StatusDeployed).Version); err == nil {
			if stream, err := manifest.Read(strings.NewReader(revision.Manifest)); err == nil {
				for _, o := range stream.Objects {
					has[name(o)] = true
				}
			}
		}
		return has
	})
	return func(o *manifest.Object) bool { return deployed()[name(o)] }
}

// history returns the release's revisions, or nil. `helm diff` must show what an upgrade would store, so it reads them too.
func (r *renderer) history(ctx context.Context) *record.History {
	if r.rescuer != nil {
		return r.rescuer.run.History
	}
	if r.user.Verb() != "diff" || r.user.Release() == "" {
		return nil
	}
	history, err := record.NewStore(r.world.Cluster.Reader(), r.user).History(ctx, r.world.Cluster.Namespace, r.user.Release())
	if err != nil {
		return nil
	}
	return history
}

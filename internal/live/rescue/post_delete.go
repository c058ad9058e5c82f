package rescue

import (
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// addedHook stands for the template of the hooks that [PostDelete] adds.
const addedHook = "hookorder/post-delete-copies.yaml"

// PostDelete gives post-delete hooks temporary copies of what uninstall deletes before them. Helm 3 lets
// no post-renderer add a hook, but runs those of the stored record. So they are added to that.
func PostDelete(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Event != hooks.PreDelete || r.Command.On("no-hooks") || len(r.Release.HooksAt(hooks.PostDelete)) == 0 {
		return nil, nil
	}
	stored, err := r.History.Load(ctx, r.Revision)
	if err != nil {
		return nil, err
	}
	var added []*release.Hook
	if slices.ContainsFunc(r.Release.Needs(timeline.Phase(hooks.PostDelete), nil), func(need timeline.Need) bool { return need.Late }) {
		added = copiesFor(stored)
	}
	collides := func(hook *release.Hook) bool { return r.collides(ctx, stored, hook) }
	added = slices.DeleteFunc(added, collides)
	dropped := slices.DeleteFunc(slices.Clone(stored.Hooks), func(hook *release.Hook) bool { return !collides(hook) })
	return slices.Concat(r.dropCopies(stored, dropped), r.addCopies(stored, added)), nil
}

// collides reports whether a hook is a post-delete copy whose original may outlast its deletion:
// a finalizer holds it, or Helm spares it as another's. Helm would fail on the copy, and never run the Job.
func (r *Run) collides(ctx context.Context, stored *record.Revision, hook *release.Hook) bool {
	if !record.RunsOnlyAt(hook, hooks.PostDelete) {
		return false
	}
	t, err := record.Survey(hook.Manifest, graph.Options{Namespace: stored.Namespace})
	if err != nil || len(t.Nodes) != 1 || !timeline.IsCopy(t.Nodes[0]) {
		return false
	}
	live, _ := r.Cluster.Get(ctx, record.RefOf(t.Nodes[0]))
	return live != nil && (len(live.GetFinalizers()) > 0 || !r.Owns(live))
}

func (r *Run) addCopies(stored *record.Revision, added []*release.Hook) []journal.Action {
	if len(added) == 0 {
		return nil
	}
	add := r.amend(stored, func(now *record.Revision) (*kube.Object, error) { return now.WithHooks(isAdded, added...) })
	text := "temporary copies of " + hookNames(added) + " to Helm's record, for its post-delete hooks"
	actions := []journal.Action{{Op: add, Verb: journal.Adds, Text: text}}
	if r.Command.DryRun() {
		actions = append(actions, journal.Say("once Helm has ended, would take those out again, if the record is still there"))
	}
	return actions
}

func (r *Run) dropCopies(stored *record.Revision, dropped []*release.Hook) []journal.Action {
	if len(dropped) == 0 {
		return nil
	}
	isDropped := func(hook *release.Hook) bool {
		return slices.ContainsFunc(dropped, func(other *release.Hook) bool { return other.Manifest == hook.Manifest })
	}
	drop := r.amend(stored, func(now *record.Revision) (*kube.Object, error) { return now.WithHooks(isDropped) })
	text := "the post-delete copies of " + hookNames(dropped) + " in Helm's record, whose originals will still be there"
	return []journal.Action{{Op: drop, Verb: journal.TakesBack, Text: text}}
}

func hookNames(all []*release.Hook) string {
	names := make([]string, len(all))
	for i, hook := range all {
		names[i] = hook.Kind + "/" + hook.Name
	}
	return list(names)
}

func isAdded(hook *release.Hook) bool { return hook.Path == addedHook }

// copiesFor returns the post-delete copies that Helm 4's post-renderer would have made.
func copiesFor(stored *record.Revision) (added []*release.Hook) {
	options := engine.Options{Target: target.Helm4.Name, Release: stored.Name, Namespace: stored.Namespace, Scope: target.ScopeNeeded}
	result, err := engine.Render(options, strings.NewReader(stored.Stream()))
	if err != nil {
		return nil
	}
	before, _ := stored.Timeline()
	t, err := record.Survey(result.Manifests(), graph.Options{Namespace: stored.Namespace})
	if err != nil {
		return nil
	}
	for _, n := range t.HooksAt(hooks.PostDelete) {
		if text, err := n.YAML(); err == nil && timeline.IsCopy(n) && !before.HasHookTwin(n, hooks.PostDelete) {
			added = append(added, &release.Hook{
				Name: n.Name, Kind: n.Kind, Path: addedHook, Manifest: strings.TrimPrefix(text, "---\n"), Weight: t.Hook(n).Weight,
				Events: []release.HookEvent{release.HookPostDelete}, DeletePolicies: []release.HookDeletePolicy{release.HookSucceeded},
			})
		}
	}
	return added
}

// RestoreRecord takes those copies out of a record that has outlasted the uninstall.
func RestoreRecord(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Event != hooks.PreDelete || r.Release == nil || !r.Outcome.Failed && !r.Command.On("keep-history") {
		return nil, nil
	}
	stored, _ := r.Store.Load(ctx, r.Namespace, r.Name, r.Revision)
	if stored == nil || !slices.ContainsFunc(stored.Hooks, isAdded) {
		return nil, nil
	}
	return []journal.Action{{Op: r.amend(stored, func(now *record.Revision) (*kube.Object, error) { return now.WithHooks(isAdded) })}}, nil
}

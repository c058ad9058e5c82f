package rescue

import (
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/postrender"
)

// addedHook stands for the template of the hooks that [PostDelete] adds.
const addedHook = "hookorder/post-delete-copies.yaml"

// PostDelete gives post-delete hooks temporary copies of what uninstall deletes before them. Helm 3 lets
// no post-renderer add a hook, but runs those of the stored record. So they are added to that.
var PostDelete = Rescue{
	Name:  "post-delete",
	Cures: []string{"late-dependency"},
	When:  BeforeHooks,
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
		late := func(need timeline.Need) bool { return need.Late }
		if r.Event != hooks.PreDelete || r.Command.On("no-hooks") || !slices.ContainsFunc(r.Release.Needs(timeline.Phase(hooks.PostDelete), nil), late) {
			return nil, nil
		}
		stored, err := r.History.Load(ctx, r.Revision)
		if err != nil {
			return nil, err
		}
		added, names := copiesFor(stored)
		if len(added) == 0 {
			return nil, nil
		}
		return []journal.Action{{
			Op:   r.amend(stored, func(now *record.Revision) (*kube.Object, error) { return now.WithHooks(isAdded, added...) }),
			Verb: journal.Adds, Text: "temporary copies of " + list(names) + " to Helm's record, for its post-delete hooks",
		}}, nil
	},
}

func isAdded(hook *release.Hook) bool { return hook.Path == addedHook }

// copiesFor returns the post-delete copies that Helm 4's post-renderer would have made.
func copiesFor(stored *record.Revision) (added []*release.Hook, names []string) {
	options := postrender.Options{Target: postrender.TargetHelm4, Release: stored.Name, Namespace: stored.Namespace, Scope: postrender.ScopeNeeded}
	result, err := postrender.Renderer{Options: options}.Render(strings.NewReader(stored.Stream()))
	if err != nil {
		return nil, nil
	}
	before, _ := stored.Timeline()
	t, err := record.Survey(result.Manifests(), graph.Options{Namespace: stored.Namespace})
	if err != nil {
		return nil, nil
	}
	for _, n := range t.HooksAt(hooks.PostDelete) {
		if text, err := n.YAML(); err == nil && timeline.IsCopy(n) && !before.HasHookTwin(n, hooks.PostDelete) {
			names, added = append(names, n.String()), append(added, &release.Hook{
				Name: n.Name, Kind: n.Kind, Path: addedHook, Manifest: strings.TrimPrefix(text, "---\n"), Weight: t.Hook(n).Weight,
				Events: []release.HookEvent{release.HookPostDelete}, DeletePolicies: []release.HookDeletePolicy{release.HookSucceeded},
			})
		}
	}
	return added, names
}

// RestoreRecord takes those copies out of a record that has outlasted the uninstall.
var RestoreRecord = Rescue{
	Name: "restore-record",
	When: AfterHelm,
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
		if r.Event != hooks.PreDelete || r.Release == nil || !r.Outcome.Failed && !r.Command.On("keep-history") {
			return nil, nil
		}
		stored, _ := r.Store.Load(ctx, r.Namespace, r.Name, r.Revision)
		if stored == nil || !slices.ContainsFunc(stored.Hooks, isAdded) {
			return nil, nil
		}
		return []journal.Action{{Op: r.amend(stored, func(now *record.Revision) (*kube.Object, error) { return now.WithHooks(isAdded) })}}, nil
	},
}

package rescue

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// SkippedHooks names the install hooks that the retry of a failed install has not run: to Helm, `upgrade --install` is then an upgrade.
func SkippedHooks(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Event != hooks.PreUpgrade || r.Release == nil || r.Outcome.Doubt != nil || r.Command.On("no-hooks") || !r.neverDeployed() {
		return nil, nil
	}
	var skipped []string
	for _, n := range r.Release.Nodes {
		hook := r.Release.Hook(n)
		if hook.RunsAt(hooks.PreInstall, hooks.PostInstall) && !hook.RunsAt(hooks.PreUpgrade, hooks.PostUpgrade) && !timeline.IsCopy(n) && !r.everSucceeded(ctx, n) {
			skipped = append(skipped, n.String())
		}
	}
	if len(skipped) == 0 {
		return nil, nil
	}
	lines := []string{"warning: " + r.Name + " had never been deployed, and Helm takes this retry for an upgrade. So it skips the install hooks " + list(skipped)}
	if r.Outcome.Failed {
		return []journal.Action{journal.Say(append(lines, "To run them, repeat your command as `hookorder helm install --replace`. That keeps every object.")...)}, nil
	}
	lines = append(lines, "To run them, take them from "+r.Typed("helm get hooks")+" and pass them to `kubectl create "+r.Command.KubectlPlace(r.Namespace)+" -f -`.")
	if !slices.ContainsFunc(r.Release.Nodes, holdsData) {
		lines = append(lines, "Or uninstall and install again: the release has no claim, database or custom resource to lose.")
	}
	return []journal.Action{journal.Say(lines...)}, nil
}

func holdsData(n *graph.Node) bool {
	return n.Class() == graph.Foundations || n.IsStorage() || n.Is(graph.StatefulSet) || n.IsCustom()
}

// neverDeployed reports whether the records go back to the first, and all have failed.
func (r *Run) neverDeployed() bool {
	return r.History != nil && len(r.History.Entries) == r.History.Last().Version && !slices.ContainsFunc(r.History.Entries, func(e record.Entry) bool {
		return e.Status != release.StatusFailed
	})
}

func (r *Run) everSucceeded(ctx context.Context, n *graph.Node) bool {
	return slices.ContainsFunc(r.History.Entries, func(e record.Entry) bool {
		revision, err := r.History.Load(ctx, e.Version)
		return err == nil && slices.ContainsFunc(revision.Hooks, func(hook *release.Hook) bool {
			return hook.Kind == n.Kind && hook.Name == n.Name && revision.Succeeded(hook)
		})
	})
}

package rescue

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// LastingClaim stops a command before Helm deletes a claim that is a hook, and that a workload mounts.
func LastingClaim(ctx context.Context, r *Run) ([]journal.Action, error) {
	const rule = "lasting-hook"
	claims := slices.DeleteFunc(r.hooksOfRun(), func(n *graph.Node) bool {
		hook := r.Release.Hook(n)
		return r.Event == hooks.PreDelete || !n.IsClaim() || !hook.Deletes(hooks.BeforeCreation) && !hook.Deletes(hooks.Succeeded) || r.Ignores(rule, n)
	})
	live, _ := r.getAll(ctx, claims)
	for i, claim := range claims {
		if user := r.Release.WorkloadUsing(claim); live[i] != nil && user != nil && !r.Ignores(rule, user) {
			return []journal.Action{journal.Refuse(
				fmt.Sprintf("Helm would now delete %s with its data, since it is a hook. %s mounts it", claim, user),
				"To keep it, remove its hook annotations in the chart, and upgrade once with --take-ownership. Or skip all hooks, with --no-hooks.",
				"To let Helm delete it, ignore the rule "+rule+" in hookorder's config.")}, nil
		}
	}
	return nil, nil
}

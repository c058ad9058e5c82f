package rescue

import (
	"context"
	"fmt"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// LeftClaims names the claims of a database that was started early, once Helm has removed the failed install around them.
func LeftClaims(ctx context.Context, r *Run) ([]journal.Action, error) {
	var actions []journal.Action
	for _, e := range r.Written {
		if !r.Outcome.Failed || e.Ref.Type != kube.StatefulSet {
			continue
		}
		if live, err := r.Cluster.Get(ctx, e.Ref); err != nil || live != nil && live.GetDeletionTimestamp() == nil {
			continue
		}
		for _, template := range r.nodeOf(e.Ref).ClaimTemplates() {
			ref := kube.Claim.Named(e.Ref.Namespace, template+"-"+e.Ref.Name+"-0")
			if claim, _ := r.Cluster.Get(ctx, ref); claim != nil && claim.GetDeletionTimestamp() == nil {
				actions = append(actions, journal.Say(
					fmt.Sprintf("Helm has removed %s, and left %s with what that has stored, as it leaves the claims of any other replicas", e.Ref, ref),
					"The next install finds that data, and its password. If the chart generates a new one, delete the claims first."))
			}
		}
	}
	return actions, nil
}

package rescue

import (
	"context"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// KeepCause notes the cause on the record of this run's failed revision, for `why`. A rollback or a hook's deletion removes all other evidence.
func KeepCause(_ context.Context, r *Run) ([]journal.Action, error) {
	isChangeable := r.Store.Changeable() == nil
	if r.Outcome.Own == nil || r.Outcome.Cause == "" || !isChangeable {
		return nil, nil
	}
	return []journal.Action{{Op: r.amend(r.Outcome.Own, func(now *record.Revision) (*kube.Object, error) {
		if !now.HasFailed() {
			return nil, nil
		}
		return now.WithCause(r.Outcome.Cause)
	})}}, nil
}

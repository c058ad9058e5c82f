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
	return r.noteCause(r.Outcome.Own, r.Outcome.Cause, (*record.Revision).HasFailed), nil
}

// noteCause annotates a record, if that is then in the state which the cause is about.
func (r *Run) noteCause(revision *record.Revision, cause string, isSo func(*record.Revision) bool) []journal.Action {
	return []journal.Action{{Op: r.amend(revision, func(now *record.Revision) (*kube.Object, error) {
		if !isSo(now) {
			return nil, nil
		}
		return now.WithCause(cause)
	})}}
}

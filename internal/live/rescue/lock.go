package rescue

import (
	"context"

	"github.com/hookorder/hookorder/internal/live/journal"
)

// Lock takes the Lease of a run that has died, and stops if that run is alive.
func Lock(_ context.Context, r *Run) ([]journal.Action, error) {
	// Helm is about to refuse a pending release. The Lease stays as it is, since a takeover needs what it says.
	isRefused := r.installs() && r.History != nil && r.History.Last().Status.IsPending()
	if r.Holder == nil || isRefused || r.takesOver() {
		return nil, nil
	}
	return []journal.Action{{Op: journal.Seize{Holder: r.Holder, Patience: journal.Abandoned}, Vital: true}}, nil
}

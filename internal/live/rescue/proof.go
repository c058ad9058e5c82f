package rescue

import (
	"context"
	"slices"
	"time"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file looks for proof that Helm has never applied what hookorder wrote early. That no
// deployed revision has an object is none: a release marked failed may be serving, and a kept
// Secret outlives its records. Whatever cannot be read counts against the proof.

// standingMark returns an object's mark, if all the records since it was made are there, and show that none got past its hooks.
func (r *Run) standingMark(ctx context.Context, live *kube.Object) (journal.Mark, bool) {
	mark := journal.MarkOf(live)
	if mark.Revision == 0 || r.History == nil {
		return mark, false
	}
	since := slices.DeleteFunc(slices.Clone(r.History.Entries), func(e record.Entry) bool { return e.Version < mark.Revision })
	return mark, len(since) == r.History.Last().Version+1-mark.Revision && !slices.ContainsFunc(since, func(e record.Entry) bool {
		revision, err := r.History.Load(ctx, e.Version)
		return err != nil || !revision.Stopped() && has(revision, keyOf(kube.RefOf(live)), "")
	})
}

// neverApplied reports whether hookorder has created an object and Helm has never applied it. It returns the mark that the object should keep.
func (r *Run) neverApplied(ctx context.Context, n *graph.Node, live *kube.Object) (journal.Mark, bool) {
	if mark, valid := r.standingMark(ctx, live); mark.Revision > 0 {
		return mark, valid && mark.Created && !r.everApplied(ctx, n.Key, "")
	}
	// Releases of hookorder before the mark left none. Then the first attempt must have made it, and all must have stopped.
	if r.History == nil || r.History.Last().Version == 0 || len(r.History.Entries) != r.History.Last().Version {
		return journal.Mark{}, false
	}
	for _, e := range r.History.Entries {
		if revision, err := r.History.Load(ctx, e.Version); err != nil || !revision.Stopped() {
			return journal.Mark{}, false
		}
	}
	first, _ := r.History.Load(ctx, 1)
	// Helm stamps an install before it renders, and stores it after the early writes.
	created := live.GetCreationTimestamp().Time
	during := !created.Before(first.Info.LastDeployed.Truncate(time.Second).Time) && (first.Created.IsZero() || !created.After(first.Created))
	return journal.Mark{Revision: 1, Created: true}, during && has(first, n.Key, "")
}

// keyNeverApplied reports whether hookorder has added a key and Helm has never applied it.
func (r *Run) keyNeverApplied(ctx context.Context, n *graph.Node, live *kube.Object, key journal.Key) bool {
	mark, valid := r.standingMark(ctx, live)
	return valid && slices.Contains(mark.Keys, key.Name) && !r.everApplied(ctx, n.Key, key.Name)
}

// everApplied reports whether a revision that may have got past its hooks has the object, or that key of it.
// Numbers start again after an uninstall, so the revisions before a mark's count too.
func (r *Run) everApplied(ctx context.Context, object graph.Key, key string) bool {
	return slices.ContainsFunc(r.History.Entries, func(e record.Entry) bool {
		revision, err := r.History.Load(ctx, e.Version)
		return err != nil || !revision.Stopped() && has(revision, object, key)
	})
}

// has reports whether a revision may have an ordinary object and, unless it is "", that key in it.
func has(revision *record.Revision, object graph.Key, key string) bool {
	t, err := revision.Timeline()
	if err != nil {
		return true
	}
	n := record.Ordinary(t, object)
	if n == nil || key == "" {
		return n != nil
	}
	_, found := n.Data()[key]
	return found
}

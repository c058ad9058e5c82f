package rescue

import (
	"context"
	"slices"
	"time"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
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
	areAllThere := len(since) == r.History.Last().Version+1-mark.Revision
	return mark, areAllThere && r.History.Proves(ctx, mark.Revision, leavesUnapplied(keyOf(kube.RefOf(live)), ""))
}

// neverApplied reports whether hookorder has created an object and Helm has never applied it. It returns the mark that the object should keep.
func (r *Run) neverApplied(ctx context.Context, n *graph.Node, live *kube.Object) (journal.Mark, bool) {
	if mark, valid := r.standingMark(ctx, live); mark.Revision > 0 {
		return mark, valid && mark.Created && !r.everApplied(ctx, n.Key, "")
	}
	// With no mark to say since when, every record must be there.
	if r.History == nil || r.History.Last().Version == 0 || !r.History.IsWhole() {
		return journal.Mark{}, false
	}
	early := isLastingCopy(live) || r.madeByFirstAttempt(ctx, n, live)
	return journal.Mark{Revision: 1, Created: true}, early && !r.everApplied(ctx, n.Key, "")
}

// Adopts reports whether Helm is about to adopt an object, where alone it would have created it.
func (r *Run) Adopts(ctx context.Context, n *graph.Node) bool {
	live, _ := r.Cluster.Get(ctx, record.RefOf(n))
	if live == nil || !r.Owns(live) {
		return false
	}
	mark, proven := r.neverApplied(ctx, n, live)
	return proven || (mark.Created && mark.Revision == r.Revision)
}

// madeByFirstAttempt is for what was created early in the format that had no mark. It reports whether an object came to be
// between Helm's stamping the first install, before it rendered, and its storing that, and whether all attempts have stopped.
func (r *Run) madeByFirstAttempt(ctx context.Context, n *graph.Node, live *kube.Object) bool {
	if !r.History.Proves(ctx, 1, (*record.Revision).Stopped) {
		return false
	}
	first, _ := r.History.Load(ctx, 1)
	created := live.GetCreationTimestamp().Time
	afterStamp := !created.Before(first.Info.LastDeployed.Truncate(time.Second).Time)
	beforeRecord := first.Created.IsZero() || !created.After(first.Created)
	return afterStamp && beforeRecord && has(first, n.Key, "")
}

// isLastingCopy reports whether Helm has created the object as a hook that the post-renderer
// added. Helm's apply of the original removes that annotation.
func isLastingCopy(live *kube.Object) bool {
	return live.GetAnnotations()[timeline.CopyAnnotation] == string(copies.Lasting)
}

// keyNeverApplied reports whether hookorder has added a key, and neither Helm nor anybody else has written it.
func (r *Run) keyNeverApplied(ctx context.Context, n *graph.Node, live *kube.Object, key journal.Key) bool {
	mark, valid := r.standingMark(ctx, live)
	ours := slices.Contains(mark.Keys, key.Name) && !journal.KeyHasOtherWriter(live, key)
	return valid && ours && !r.everApplied(ctx, n.Key, key.Name)
}

// everApplied reports whether a revision that may have got past its hooks has the object, or that key of it.
// Numbers start again after an uninstall, so the revisions before a mark's count too.
func (r *Run) everApplied(ctx context.Context, object graph.Key, key string) bool {
	return !r.History.Proves(ctx, 1, leavesUnapplied(object, key))
}

// leavesUnapplied tells the revisions that have stopped in their hooks, or that lack an object or that key of it.
func leavesUnapplied(object graph.Key, key string) func(*record.Revision) bool {
	return func(revision *record.Revision) bool { return revision.Stopped() || !has(revision, object, key) }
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

package diagnose

import (
	"context"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// An Ending is how a command has failed.
type Ending struct {
	// Error is Helm's.
	Error string
	// Chart is what Helm was to apply or delete, or nil if it has not come that far.
	Chart *timeline.Helm
	// Revision is the record as Helm left it, or nil if it has made none, or removed it.
	Revision *record.Revision
	// Undone is set if Helm has rolled back or uninstalled since.
	Undone bool
	// Interrupted is set if the user has ended it.
	Interrupted bool
}

// Conclude ends the watch of a deploy that has failed, and returns its causes. It gives up when the context ends.
func (w *Watch) Conclude(ctx context.Context, ending Ending) (summary event.Summary) {
	const lag, patience = 200 * time.Millisecond, 5 * time.Second // of our watch behind Helm's, and with a slow server
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, w.close)()
	defer Survive(w.deploy.Tell)
	kube.Sleep(ctx, lag)
	w.stop()
	w.running.Wait()
	for _, revision := range []*record.Revision{w.shown.Swap(nil), ending.Revision} {
		if revision != nil {
			w.adopt(revision)
		}
	}
	if w.x == nil {
		return summary
	}
	if !ending.Undone || (len(w.troubles) == 0 && w.x.revision.Stopped()) {
		w.look(true)
	}
	for _, t := range w.troubles {
		summary.Causes = append(summary.Causes, w.finalCauses(t, ending)...)
	}
	w.x.complete(&summary, ending.Error)
	if summary.Warnings = w.warnings; !ending.Undone {
		summary.Warnings = w.x.warnings(summary.Causes, true)
	}
	w.tellBlindness()
	return summary
}

// finalCauses returns those of a trouble that have a part in Helm's error.
func (w *Watch) finalCauses(t *trouble, ending Ending) []explain.Cause {
	timedOut := isTimeout(ending.Error)
	hasEnded := len(t.Causes) > 0 && t.Causes[0].Failed
	if t.Hook == "" && !timedOut && !hasEnded { // Helm has not waited for it
		return nil
	}
	causes := w.x.causesOf(t.State)
	// Helm may know of a hook's failure before the watch does.
	if t.Hook != "" && ((!timedOut && !ending.Undone) || strings.Contains(ending.Error, "BackoffLimit")) {
		for i, c := range causes {
			causes[i].Failed = !c.Kind.AtWork
		}
	}
	return causes
}

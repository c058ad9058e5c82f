package standin

import (
	"context"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/diagnose"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/journal"
)

// conclude clears up, sums up, and gives up the Lease. After a signal, it has only a few seconds.
func (d *deploy) conclude(ctx context.Context, summary event.Summary) {
	r, interrupted := d.rescuer.run, ctx.Err() != nil
	ctx, cancel := journal.Linger(ctx)
	defer cancel()
	defer d.rescuer.journal.Unlock(ctx)
	if d.rescuer.journal.IsLost() {
		d.tell.Fail(journal.ErrLost)
		return
	}
	if len(summary.Causes) > 0 {
		r.Outcome.Cause = summary.Causes[0].Headline() + ": " + summary.Causes[0].Gist
	}
	d.rescuer.clearUp(ctx, afterHelm...)
	if !r.Outcome.Ran || r.Outcome.Doubt != nil || d.isRefused.Load() {
		return
	}
	defer diagnose.Survive(d.tell)
	reading, stopReading := context.WithTimeout(ctx, patienceAfterHelm)
	defer stopReading()
	if r.Outcome.Failed {
		d.advise(reading, &summary, interrupted)
		summary.Notes = append(summary.Notes, d.unchecked...)
	} else {
		summary.Warnings = d.review(reading)
	}
	d.tell(summary)
}

// patienceAfterHelm bounds the reading for a summary. A server that has stopped answering must not hold up Helm's result.
const patienceAfterHelm = 10 * time.Second

// advise adds to the summary of a failure the state of the release, and the next step.
func (d *deploy) advise(ctx context.Context, summary *event.Summary, interrupted bool) {
	r := d.rescuer.run
	if now, err := r.Store.History(ctx, r.Namespace, r.Name); err == nil {
		ending := endingOf(r)
		ending.Interrupted = interrupted
		diagnose.NewExaminer(ctx, d.diagnosis()).Advise(summary, now, ending)
	}
}

// review returns the warnings of a command that has succeeded.
func (d *deploy) review(ctx context.Context) []explain.Cause {
	r := d.rescuer.run
	if r.Release == nil || r.Event == hooks.PreDelete {
		return nil
	}
	examiner := diagnose.NewExaminer(ctx, d.diagnosis())
	var warnings []explain.Cause
	if r.Event == hooks.PreInstall && !d.allNew {
		warnings = examiner.Terminating(r.Release)
	}
	if r.History.Latest(release.StatusFailed).Version == 0 {
		return warnings
	}
	if now, err := r.Store.History(ctx, r.Namespace, r.Name); err == nil {
		warnings = append(warnings, examiner.Review(now)...)
	}
	return warnings
}

// diagnosis returns the setting for explaining this deploy.
func (d *deploy) diagnosis() diagnose.Setting {
	options, _ := d.renderer.options(d.user)
	return diagnose.Setting{
		Cluster: d.rescuer.run.Cluster, Mask: d.mask, Command: d.user, LogLines: d.settings.LogLines,
		Options: func(string, string) engine.Options { return options },
	}
}

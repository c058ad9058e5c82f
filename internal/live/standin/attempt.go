package standin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/diagnose"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// An attempt is one run of Helm that changes the cluster, with all that attends it.
type attempt struct {
	run      *rescue.Run
	journal  *journal.Journal
	takeover *takeover
	watch    *diagnose.Watch

	started time.Time
	// released is when Helm was let go on to its hooks, or nil if it has not been.
	released atomic.Pointer[time.Time]
	// unheld is set, before released, if Helm has no post-renderer to wait for.
	unheld bool

	// waiting ends when the wait does. If hookorder has ended it, the cause is [errGaveUp].
	waiting context.Context
	endWait context.CancelCauseFunc

	stderr tail
	// announcement is Helm's stdout, if that says "deployed" before hookorder has waited.
	announcement bytes.Buffer

	attending  context.Context
	dismiss    context.CancelFunc
	attendants sync.WaitGroup
}

func (d *deploy) startAttempt(ctx context.Context, takeover *takeover) *attempt {
	r := d.rescuer.run
	a := &attempt{run: r, journal: d.rescuer.journal, takeover: takeover}
	a.waiting, a.endWait = context.WithCancelCause(ctx)
	a.attending, a.dismiss = context.WithCancel(context.WithoutCancel(ctx))
	a.watch = diagnose.NewWatch(d.diagnosis(), diagnose.Deploy{
		Event: r.Event, Waits: d.user.Waits(), Rules: r.WaitRules(),
		Patience: takeover.patience, History: cmp.Or(r.History, &record.History{}), Tell: d.tell,
		Hopeless: func(cause explain.Cause) { a.attendants.Go(func() { takeover.failFast(a, cause) }) },
	})
	return a
}

// begin starts the attendants, and returns the call with Helm's output passing through the attempt.
func (a *attempt) begin(call Call) Call {
	a.started = time.Now()
	a.attendants.Go(func() { a.follow(a.attending) })
	call.Stderr = io.MultiWriter(&a.stderr, call.Stderr)
	if a.takeover.wait != nil {
		call.Stdout = &a.announcement
	} else if a.takeover.patience > 0 { // at our signal Helm says that it was cancelled, even under -o json
		call.Stdout = muted{call.Stdout, a.wasGivenUp}
	}
	return call
}

// release lets Helm go on to its hooks. The attempt may be nil.
func (a *attempt) release(ctx context.Context) {
	if a != nil {
		a.journal.Name(ctx, a.run.Revision, "")
		a.released.Store(new(time.Now()))
	}
}

// releaseUnheld is release for a Helm that is about to start with no post-renderer.
func (a *attempt) releaseUnheld(ctx context.Context) {
	if a != nil {
		a.unheld = true
		a.release(ctx)
	}
}

// relay returns the signals for Helm: the user's, and ours.
func (a *attempt) relay(users <-chan os.Signal) (<-chan os.Signal, context.CancelFunc) {
	ctx, stop := context.WithCancel(a.attending)
	signals, lost, waitEnded := make(chan os.Signal), a.journal.Lost().Done(), a.waiting.Done()
	a.attendants.Go(func() {
		for {
			var signal os.Signal
			select {
			case <-ctx.Done():
				return
			case signal = <-users:
			case <-lost: // SIGTERM could start a rollback
				signal, lost = os.Kill, nil
			case <-waitEnded:
				signal, waitEnded = syscall.SIGTERM, nil
				if !a.wasGivenUp() { // the user's own signal is on its way
					continue
				}
			}
			select {
			case <-ctx.Done():
			case signals <- signal:
			}
		}
	})
	return signals, stop
}

func (a *attempt) wasGivenUp() bool { return errors.Is(context.Cause(a.waiting), errGaveUp) }

// explain finds out how Helm has ended and, before the clean-up changes anything, why.
func (a *attempt) explain(ctx context.Context, status int) (summary event.Summary) {
	defer a.watch.Close()
	a.journal.Confirm(context.WithoutCancel(ctx))
	ctx, cancel := journal.Linger(ctx)
	defer cancel()
	o := a.outcome(ctx, status)
	a.run.Outcome = o
	if !o.Failed || a.released.Load() == nil || o.Doubt != nil { // Helm has not come to the cluster, or the trouble is another run's
		return summary
	}
	return a.watch.Conclude(ctx, endingOf(a.run))
}

// endingOf tells how a run has failed.
func endingOf(r *rescue.Run) diagnose.Ending {
	o := r.Outcome
	return diagnose.Ending{
		Error:    o.Stderr[max(0, strings.LastIndex("\n"+o.Stderr, "\nError: ")):],
		Chart:    r.Release,
		Revision: o.Own,
		Undone:   o.Later != nil || (o.Own == nil && r.Event == hooks.PreInstall),
	}
}

func (a *attempt) close() {
	a.endWait(nil)
	a.dismiss()
	a.attendants.Wait()
}

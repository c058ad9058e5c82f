package journal

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// briefly is how long the deploy waits for a renewal, and the least time that one is given.
const briefly = Abandoned / 2

func (j *Journal) startHeartbeat() {
	l := j.lease
	l.heartbeat.Do(func() {
		go func() {
			for kube.Sleep(l.beating, renewInterval) {
				l.inTurn(l.beating, func() { j.renew(l.beating) })
			}
		}()
	})
}

// renew writes the Lease. A failure ends nothing, unless it shows that another run has been there.
func (j *Journal) renew(ctx context.Context) {
	l := j.lease
	if j.IsLost() || (l.held == nil && !l.wanted) {
		return
	}
	// A connection that has gone silent is soon given up, and a slow server gets longer at each try.
	ctx, cancel := context.WithTimeout(ctx, max(briefly, 2*l.latency))
	defer cancel()
	if l.held == nil {
		j.recreate(ctx)
		return
	}
	err := j.send(ctx, j.stamped(l.held))
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return
	}
	asked := time.Now()
	live, err := j.reader.Get(ctx, l.ref)
	switch {
	case err != nil:
	case live != nil && j.holds(live):
		j.keep(live, asked)
	case live != nil:
		l.lose()
	case l.unchecked() > Abandoned && !j.namespaceIsGoing(ctx): // another run has had the time to come and go
		l.lose()
	default: // deleted by hand, or with its namespace
		l.held, l.wanted = nil, true
		j.recreate(ctx)
	}
}

// unchecked goes by the wall clock, which runs on while a laptop sleeps.
func (l *lease) unchecked() time.Duration { return time.Since(l.checked.Round(0)) }

func (j *Journal) recreate(ctx context.Context) {
	err := j.send(ctx, j.acquired(j.lease.ref.New()))
	if !apierrors.IsAlreadyExists(err) {
		return
	}
	asked := time.Now()
	if live, _ := j.reader.Get(ctx, j.lease.ref); live != nil && j.holds(live) { // the answer to an earlier try was lost
		j.keep(live, asked)
	}
}

// namespaceIsGoing reports whether the Lease's namespace is known to be deleted, as by the uninstall of a chart that has it.
func (j *Journal) namespaceIsGoing(ctx context.Context) bool {
	namespace, err := j.reader.Get(ctx, kube.Namespace.Named("", j.lease.ref.Namespace))
	return err == nil && (namespace == nil || namespace.GetDeletionTimestamp() != nil)
}

// Name writes into the Lease which revision the run is for and, once that is known, which record.
// If the server is slow, the heartbeat does it later.
func (j *Journal) Name(ctx context.Context, revision int, record types.UID) {
	j.lease.name(revision, record)
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	j.lease.inTurn(ctx, func() {
		if j.lease.latency < briefly {
			j.renew(ctx)
		}
	})
}

// Confirm makes sure that a run which has been frozen still has its Lease.
func (j *Journal) Confirm(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	j.lease.inTurn(ctx, func() {
		if j.lease.held != nil && j.lease.unchecked() > briefly {
			j.renew(ctx)
		}
	})
}

package standin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// An attempt tells the records of this run's Helm from those of any other. Helm stamps
// each by this machine's clock: an install before it renders, and an upgrade just after.
type attempt struct {
	// unreadable is why the records could not be read at the start.
	unreadable error
	started    time.Time
	// released is when Helm was let go on to its hooks, or nil if it has not been.
	released atomic.Pointer[time.Time]
	// unheld is set if Helm has no post-renderer to wait for.
	unheld bool
}

func (a *attempt) start(unheld bool) {
	if a.started, a.unheld = time.Now(), unheld; unheld {
		a.released.Store(&a.started)
	}
}

// made reports whether a record is the work of this run's Helm.
func (d *deploy) made(r *record.Revision) bool {
	released, at := d.released.Load(), r.Info.LastDeployed.Time
	switch {
	case released == nil || d.run.History == nil:
		return false
	case d.run.Event == hooks.PreDelete:
		return r.Version == d.run.Revision
	case r.Version == d.run.Revision+1:
		return d.user.Atomic() && d.run.Event == hooks.PreUpgrade && at.After(*released)
	case r.Version != d.run.Revision:
		return false
	case d.run.Event == hooks.PreInstall && !d.unheld:
		return at.After(d.started) && !at.After(*released)
	default:
		return at.After(*released)
	}
}

// lostRace reports whether Helm has failed because another had recorded that revision first.
func lostRace(stderr string) bool {
	return strings.Contains(stderr, "release: already exists") || strings.Contains(stderr, "another operation (install/upgrade/rollback) is in progress")
}

// follow writes into the Lease which record is this run's, as soon as there is one, and shows it to the explainer.
func (d *deploy) follow(ctx context.Context) {
	r := d.run
	var newest atomic.Int64
	changed := make(chan struct{}, 1)
	var follower sync.WaitGroup
	defer follower.Wait()
	follower.Go(func() {
		r.Store.Follow(ctx, r.Namespace, r.Name, func(version int) {
			if version >= r.Revision && int64(version) >= newest.Load() {
				newest.Store(int64(version))
				select {
				case changed <- struct{}{}:
				default:
				}
			}
		})
	})
	for named := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
		revision, err := r.Store.Load(ctx, r.Namespace, r.Name, int(newest.Load()))
		if err != nil || !d.made(revision) {
			continue
		}
		if revision.Version != named {
			named = revision.Version
			d.journal.Name(ctx, named, revision.UID)
		}
		if revision.Version == r.Revision && revision.Info.Status != release.StatusDeployed { // which need not end the wait
			d.watch.Show(revision)
		}
	}
}

var errUnreadable = errors.New("the release's records cannot be read")

// outcome finds out what Helm has recorded.
func (d *deploy) outcome(ctx context.Context, status int) rescue.Outcome {
	r, o := d.run, rescue.Outcome{Ran: !d.started.IsZero(), Failed: status != 0, Stderr: d.stderr.String()}
	if !o.Failed || r.Event == hooks.PreDelete || d.started.IsZero() {
		return o
	}
	after, err := r.Store.History(ctx, r.Namespace, r.Name)
	if err != nil || r.History == nil {
		o.Doubt = errUnreadable
		return o
	}
	for _, e := range after.Entries {
		if e.Version < r.Revision {
			continue
		}
		switch revision, err := after.Load(ctx, e.Version); {
		case err != nil:
			return rescue.Outcome{Ran: true, Failed: true, Stderr: o.Stderr, Doubt: errUnreadable}
		case !d.made(revision) || lostRace(o.Stderr):
			return rescue.Outcome{Ran: true, Failed: true, Stderr: o.Stderr, Doubt: fmt.Errorf("another run has recorded revision %d", e.Version)}
		case e.Version == r.Revision:
			o.Own = revision
		default:
			o.Later = revision
		}
	}
	return o
}

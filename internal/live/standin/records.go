package standin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// This file tells the records of this run's Helm from those of any other. Helm stamps
// each by this machine's clock: an install before it renders, and an upgrade just after.

// made reports whether a record is the work of this run's Helm.
func (a *attempt) made(r *record.Revision) bool {
	released, at := a.released.Load(), r.Info.LastDeployed.Time
	switch {
	case released == nil || a.run.History == nil:
		return false
	case a.run.Event == hooks.PreDelete:
		return r.Version == a.run.Revision
	case r.Version == a.run.Revision+1:
		return a.run.Command.Atomic() && a.run.Event == hooks.PreUpgrade && at.After(*released)
	case r.Version != a.run.Revision:
		return false
	case a.run.Event == hooks.PreInstall && !a.unheld:
		return at.After(a.started) && !at.After(*released)
	default:
		return at.After(*released)
	}
}

// lostRace reports whether Helm has failed because another had recorded that revision first.
func lostRace(stderr string) bool {
	return strings.Contains(stderr, "release: already exists") || strings.Contains(stderr, "another operation (install/upgrade/rollback) is in progress")
}

// follow writes into the Lease which record is this run's, as soon as there is one, and shows it to the explainer.
func (a *attempt) follow(ctx context.Context) {
	r := a.run
	var previous *record.Revision
	var watchWorkloads sync.Once
	named := 0
	r.Store.Follow(ctx, r.Namespace, r.Name, func(version int) {
		if version < max(r.Revision, named) {
			return
		}
		revision := a.loadPatiently(ctx, version)
		if revision == nil || !a.made(revision) {
			return
		}
		if version != named {
			named = version
			a.journal.Name(ctx, named, revision.UID)
		}
		if version != r.Revision || revision.Info.Status == release.StatusDeployed { // which need not end the wait
			return
		}
		a.watch.Show(revision)
		if a.takeover.wait != nil && a.isPastObjects(previous, revision) {
			watchWorkloads.Do(func() { a.attendants.Go(func() { a.takeover.wait.Watch(ctx, revision) }) })
		}
		previous = revision
	})
}

// loadPatiently returns a record, or nil if it is gone. Helm may not write it again until its wait has ended.
func (a *attempt) loadPatiently(ctx context.Context, version int) *record.Revision {
	for {
		revision, err := a.run.Store.Load(ctx, a.run.Namespace, a.run.Name, version)
		if err == nil {
			return revision
		} else if errors.Is(err, helm.ErrNoRelease) || !kube.Sleep(ctx, 2*time.Second) {
			return nil
		}
	}
}

// isPastObjects reports whether Helm has applied the objects, as two states of its record show. before may be nil.
func (a *attempt) isPastObjects(before, now *record.Revision) bool {
	current := now.Current()
	if current == nil || !record.RunsAt(current, timeline.After(a.run.Event)) {
		return false
	}
	// A hook of both events is at its second once it has been started again.
	return !record.RunsAt(current, a.run.Event) || (before != nil && slices.ContainsFunc(before.Hooks, func(hook *release.Hook) bool {
		return hook.Manifest == current.Manifest && before.Ran(hook) && !hook.LastRun.StartedAt.Equal(current.LastRun.StartedAt)
	}))
}

var errUnreadable = errors.New("the release's records cannot be read")

// outcome finds out what Helm has recorded.
func (a *attempt) outcome(ctx context.Context, status int) rescue.Outcome {
	r := a.run
	o := rescue.Outcome{Ran: true, Failed: status != 0, Stderr: a.stderr.String()}
	if !o.Failed || r.Event == hooks.PreDelete {
		return o
	}
	o.Own, o.Later, o.Doubt = a.recorded(ctx, r.Store)
	if errors.Is(o.Doubt, errUnreadable) && a.takeover.undoes { // that job has been taken from Helm, and must be finished
		o.Own, o.Later, o.Doubt = a.recorded(ctx, r.Store.ThroughHelm())
	}
	return o
}

// recorded returns the revision that this run's Helm has stored, and any rollback after it.
func (a *attempt) recorded(ctx context.Context, store record.Store) (own, later *record.Revision, doubt error) {
	r := a.run
	after, err := store.History(ctx, r.Namespace, r.Name)
	if err != nil || r.History == nil {
		return nil, nil, errUnreadable
	}
	for _, e := range after.Entries {
		if e.Version < r.Revision {
			continue
		}
		revision, err := after.Load(ctx, e.Version)
		switch {
		case err != nil:
			return nil, nil, errUnreadable
		case !a.made(revision) || lostRace(a.stderr.String()):
			return nil, nil, fmt.Errorf("another run has recorded revision %d", e.Version)
		case e.Version == r.Revision:
			own = revision
		default:
			later = revision
		}
	}
	return own, later, nil
}

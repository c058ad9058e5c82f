package standin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// The rescues of each moment, in order.
var (
	beforeHelm = []rescue.Rescue{rescue.PendingRelease, rescue.Lock}
	// The objects are known, and Helm has changed nothing yet.
	beforeHooks = []rescue.Rescue{
		rescue.LastingClaim, rescue.ImmutableJob, rescue.StuckHook, rescue.KeepEdits, rescue.EarlyCreation, rescue.PostDelete,
		rescue.ImmutableField, // last, so that no other stops the run after it
	}
	afterHelm = []rescue.Rescue{
		rescue.OwnPending, rescue.RestoreRecord, rescue.UnstartedHooks, rescue.TakeBack, rescue.NameRemnants, rescue.LeftClaims,
		rescue.KeepCause, rescue.NoteCutShort,
	}
)

// A rescuer gives the rescues what is known of a release, and their actions to the journal.
type rescuer struct {
	run     *rescue.Run
	journal *journal.Journal
	tell    event.Sink
	// unreadable is why the records could not be read.
	unreadable error
}

// newRescuer returns nil for a command that reaches no named release.
func newRescuer(options engine.Options, command helm.Command, world World, tell event.Sink) *rescuer {
	name := command.Release()
	if !command.Renders() {
		name = command.Words()[1]
	}
	onlyRenders := command.Verb() == "template" || command.Verb() == "diff"
	offline := command.DryRun() && command.Value("dry-run") != "server"
	if name == "" || onlyRenders || offline {
		return nil
	}
	r := &rescuer{journal: journal.New(world.Cluster, name, rand.Text(), tell), tell: tell}
	r.journal.DryRun = command.DryRun()
	r.run = &rescue.Run{
		Command: command, Helm: world.Helm.Abilities(), Name: name, Namespace: world.Cluster.Namespace,
		Fixes:   options.Fixes,
		Ignores: func(rule string, n *graph.Node) bool { return check.Silenced(options.Ignore, rule, n) },
		Cluster: world.Cluster.Reader(), Store: record.NewStore(world.Cluster.Reader(), command),
	}
	return r
}

// lock takes the Lease, from a dead run if need be, and reads the records.
func (r *rescuer) lock(ctx context.Context) error {
	r.run.Holder, r.run.LockDoubt = r.journal.Lock(ctx)
	r.readHistory(ctx)
	if err := r.act(ctx, beforeHelm...); err != nil {
		return err
	}
	// The records may have changed while this run waited for another, or by a takeover.
	if r.run.Holder != nil || (r.unreadable == nil && rescue.IsStuck(r.run.History.Last().Status)) {
		r.readHistory(ctx)
	}
	return r.act(ctx, rescue.FinishReplacement)
}

// readHistory works out from the records what Helm is going to do.
func (r *rescuer) readHistory(ctx context.Context) {
	run := r.run
	var last record.Entry
	run.History, r.unreadable = run.Store.History(ctx, run.Namespace, run.Name)
	if r.unreadable == nil {
		last = run.History.Last()
	} else {
		run.History = nil
	}
	run.Revision = last.Version + 1
	switch {
	case run.Command.Uninstalls():
		run.Event, run.Revision = hooks.PreDelete, last.Version
	case run.Command.Verb() == "rollback":
		run.Event = hooks.PreRollback
	case run.Command.Verb() == "install" || last.Version == 0 || last.Status == release.StatusUninstalled:
		run.Event = hooks.PreInstall
	default:
		run.Event = hooks.PreUpgrade
	}
}

// stored returns the objects that an uninstall deletes or a rollback restores, or nil.
func (r *rescuer) stored(ctx context.Context, options graph.Options) *timeline.Helm {
	run, version := r.run, r.run.Revision
	if run.Event == hooks.PreRollback {
		version = run.Target()
	}
	if run.History == nil || version < 1 || (run.Event == hooks.PreDelete && run.History.Last().Status == release.StatusUninstalled) {
		return nil
	}
	revision, err := run.History.Load(ctx, version)
	if err != nil {
		return nil
	}
	options.Namespace = run.Namespace
	objects, _ := record.Survey(revision.Stream(), options)
	return objects
}

func (r *rescuer) plan(ctx context.Context, rescues []rescue.Rescue) ([]journal.Action, error) {
	var all []journal.Action
	for _, plan := range rescues {
		actions, err := plan(ctx, r.run)
		if err != nil {
			return nil, err
		}
		all = append(all, actions...)
	}
	return all, nil
}

func (r *rescuer) act(ctx context.Context, rescues ...rescue.Rescue) error {
	actions, err := r.plan(ctx, rescues)
	if err != nil {
		return err
	}
	return r.journal.Perform(ctx, actions...)
}

// clearUp is for the rescues after Helm, whose failure can change the result no more.
func (r *rescuer) clearUp(ctx context.Context, rescues ...rescue.Rescue) {
	r.run.Written = r.journal.Entries()
	err := r.act(ctx, rescues...)
	if errors.Is(err, journal.ErrInterrupted) {
		r.tell.Warn("gave up clearing up. What was written early stays, and a retry adopts it")
	} else if err != nil {
		r.tell.Fail(err)
	}
}

// checkTurn fails if another run has recorded a revision since this one began.
func (r *rescuer) checkTurn(ctx context.Context) error {
	run := r.run
	holder, _ := r.journal.Lock(ctx) // its namespace may have been missing at the start
	if holder != nil {
		return fmt.Errorf("another run is at work on %s: try again when it has ended", run.Name)
	}
	now, err := run.Store.History(ctx, run.Namespace, run.Name)
	if err == nil && now.Last().Version >= run.Revision {
		err = fmt.Errorf("another run has just recorded revision %d of %s: try again when it has ended", now.Last().Version, run.Name)
	}
	return err
}

// beforeOwnRollback replaces a StatefulSet back, which Helm's rollback could not change either.
func (r *rescuer) beforeOwnRollback(ctx context.Context, version int) error {
	if !r.run.Asked(rescue.FixImmutableField) {
		return nil
	}
	rollback := *r.run
	rollback.Event = hooks.PreRollback
	var err error
	if rollback.History, err = rollback.Store.History(ctx, rollback.Namespace, rollback.Name); err != nil {
		return err
	}
	if rollback.Release, err = rollback.History.Objects(ctx, version); err != nil {
		return err
	}
	return (&rescuer{run: &rollback, journal: r.journal}).act(ctx, rescue.ImmutableField)
}

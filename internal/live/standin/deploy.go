package standin

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// rescues lists every rescue, in the order in which those of one moment run.
var rescues = []rescue.Rescue{
	rescue.PendingRelease, rescue.Lock,
	rescue.LastingClaim, rescue.ImmutableJob, rescue.StuckHook, rescue.Remnants, rescue.EarlyCreation, rescue.PostDelete,
	rescue.WaitDeadlock,
	rescue.CleanUp,
	rescue.OwnPending, rescue.RestoreRecord, rescue.UnstartedHooks, rescue.TakeBack, rescue.NameRemnants, rescue.LeftClaims,
	rescue.SkippedHooks, rescue.PendingAdvice, rescue.HookAdvice, rescue.DeadlockAdvice, rescue.ImmutableJobAdvice, rescue.WebhookAdvice, rescue.RollbackAdvice,
}

// A deploy is one command of Helm that hookorder takes part in.
type deploy struct {
	StandIn
	World
	// user is the command as the user gave it, and command what Helm is given.
	user, command helm.Command
	mask          mask.Mask
	stderr        tail
	// run and journal are nil if the command works on no named release: it only renders, or Helm makes up the name.
	run     *rescue.Run
	journal *journal.Journal
	// toHelm carries the user's signals, and ours.
	toHelm chan os.Signal

	// watch is nil until Helm starts, and for a dry run.
	watch *explain.Watch
	// endedWait is set if hookorder, and not Helm, has given up on the workloads.
	helmEnded, endedWait atomic.Bool
	// endedHelm is set if --fail-fast has sent Helm a signal.
	endedHelm atomic.Bool
	// undoesItself is set if hookorder, and not Helm, does what --atomic asks.
	undoesItself bool

	rendering
	attempt
}

func (s StandIn) newDeploy(command helm.Command, world World) *deploy {
	d := &deploy{StandIn: s, World: world, user: command, command: command, toHelm: make(chan os.Signal, 2)}
	name := command.Release()
	if !command.Renders() {
		name = command.Words()[1]
	}
	if name == "" || command.Verb() == "template" || command.DryRun() && command.Value("dry-run") != "server" {
		return d
	}
	d.journal = journal.New(world.Cluster, name, rand.Text(), d.say)
	d.journal.DryRun = command.DryRun()
	d.run = &rescue.Run{
		Command: command, Helm: world.Helm.Abilities(), Name: name, Namespace: world.Cluster.Namespace,
		Fixes:   s.Options.Fixes,
		Ignores: func(rule string, n *graph.Node) bool { return check.Silenced(s.Options.Ignore, rule, n) },
		Cluster: world.Cluster.Reader(), Store: record.NewStore(world.Cluster.Reader(), command),
	}
	return d
}

// say is the way of everything that a deploy prints, so that no Secret's value gets out.
func (d *deploy) say(lines ...string) {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = d.mask.Hide(line)
	}
	d.Console.Say(lines...)
}

func (d *deploy) sayf(format string, args ...any) { d.say(fmt.Sprintf(format, args...)) }

func (d *deploy) sayError(err error) { d.say(strings.Split(err.Error(), "\n")...) }

func (d *deploy) do(ctx context.Context) (int, error) {
	var looks sync.WaitGroup
	looks.Go(func() { d.lookAhead(ctx) })
	err := d.begin(ctx)
	looks.Wait()
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	var attendants sync.WaitGroup
	defer attendants.Wait()
	defer ended()
	attendants.Go(func() { d.relaySignals(running) })
	status := 1
	switch {
	case ctx.Err() != nil:
		status, err = interruptedStatus, nil
	case err != nil:
		d.sayError(err)
		err = nil
	default:
		status, err = d.runHelm(ctx, func(attend func(context.Context)) { attendants.Go(func() { attend(running) }) })
	}
	if d.run == nil || d.journal.DryRun {
		return status, err
	}
	return d.end(ctx, status), err
}

// begin takes the Lease, reads the records, and has the first rescues act.
func (d *deploy) begin(ctx context.Context) error {
	if d.run == nil {
		return nil
	}
	d.run.Holder, d.run.LockDoubt = d.journal.Lock(ctx)
	d.readHistory(ctx)
	if err := d.act(ctx, rescue.BeforeHelm); err != nil {
		return err
	}
	if d.run.Holder != nil { // the records may have changed while this run waited for the other
		d.readHistory(ctx)
	}
	d.takeOverFlags()
	switch r := d.run; {
	case r.History == nil:
	case r.Event == hooks.PreInstall && r.Revision == 1 && !r.Command.On("take-ownership"):
		// A first install has nothing to replace but what is created early, which Helm 4 then refuses to adopt.
		d.command = d.command.Without("force", "force-replace")
	case r.Event == hooks.PreDelete && r.History.Last().Status != release.StatusUninstalled:
		return d.beforeStoredHooks(ctx, r.Revision)
	case r.Event == hooks.PreRollback:
		return d.beforeStoredHooks(ctx, r.Target())
	}
	return nil
}

// readHistory works out from the records what Helm is going to do.
func (d *deploy) readHistory(ctx context.Context) {
	r := d.run
	var last record.Entry
	if r.History, d.unreadable = r.Store.History(ctx, r.Namespace, r.Name); d.unreadable == nil {
		last = r.History.Last()
	} else {
		r.History = nil
	}
	switch r.Revision = last.Version + 1; {
	case r.Command.Uninstalls():
		r.Event, r.Revision = hooks.PreDelete, last.Version
	case r.Command.Verb() == "rollback":
		r.Event = hooks.PreRollback
	case r.Command.Verb() == "install" || last.Version == 0 || last.Status == release.StatusUninstalled:
		r.Event = hooks.PreInstall
	default:
		r.Event = hooks.PreUpgrade
	}
}

// beforeStoredHooks is for an uninstall or a rollback, whose objects are in a record. Whatever is wrong with that, Helm has the words for.
func (d *deploy) beforeStoredHooks(ctx context.Context, version int) error {
	r := d.run
	if version < 1 {
		return nil
	}
	if stored, err := r.History.Load(ctx, version); err == nil {
		options := d.Options.Graph()
		options.Namespace = r.Namespace
		r.Release, _ = record.Survey(stored.Stream(), options)
	}
	if r.Release == nil {
		return nil
	}
	d.mask.AddObjects(r.Release.Nodes)
	return d.act(ctx, rescue.BeforeHooks)
}

// plan collects the actions of the rescues of one moment.
func (d *deploy) plan(ctx context.Context, when rescue.Moment) ([]journal.Action, error) {
	var all []journal.Action
	for _, r := range rescues {
		if r.When != when {
			continue
		}
		actions, err := r.Plan(ctx, d.run)
		if err != nil {
			return nil, err
		}
		all = append(all, actions...)
	}
	return all, nil
}

func (d *deploy) act(ctx context.Context, when rescue.Moment) error {
	actions, err := d.plan(ctx, when)
	if err != nil {
		return err
	}
	return d.journal.Perform(ctx, actions...)
}

// runHelm runs the command, and has the attendants started that last until the deploy's end.
func (d *deploy) runHelm(ctx context.Context, start func(attendant func(context.Context))) (int, error) {
	rendering, giveUp := context.WithCancel(ctx)
	defer giveUp()
	call := Call{
		Render: d.postRenderer(rendering), Failed: d.sayTheirFailure, Ended: giveUp,
		Stdout: d.Console.Stdout, Stderr: d.Console.Stderr, Signals: d.toHelm,
	}
	if d.run == nil || d.journal.DryRun {
		return d.Helm.Run(d.command, call)
	}
	call.Stderr = io.MultiWriter(&d.stderr, call.Stderr)
	var announcement bytes.Buffer
	if d.run.WaitsItself { // it says "deployed"
		call.Stdout = &announcement
	} else if d.FailFast > 0 { // at our signal it says that it was cancelled, even under -o json
		call.Stdout = muted{call.Stdout, &d.endedHelm}
	}
	if d.start(call.Render == nil); call.Render == nil {
		d.journal.Name(ctx, d.run.Revision, "")
	}
	waiting, endWait := context.WithCancel(ctx)
	defer endWait()
	d.watch = d.newWatch(ctx)
	start(d.follow)
	start(func(ctx context.Context) { d.failFast(ctx, endWait) })

	status, err := d.Helm.Run(d.command, call)
	d.helmEnded.Store(true)
	if status == 0 && err == nil && d.run.WaitsItself {
		if status = d.awaitWorkloads(waiting); status != 0 {
			return status, nil
		}
	}
	if status != 0 && d.endedHelm.Load() { // a rollback dies of the signal, where Helm's own timeout ends with 1
		return 1, err
	}
	_, _ = announcement.WriteTo(d.Console.Stdout)
	return status, err
}

func (d *deploy) relaySignals(ctx context.Context) {
	var lost <-chan struct{}
	if d.journal != nil {
		lost = d.journal.Lost()
	}
	for {
		var signal os.Signal
		select {
		case <-ctx.Done():
			return
		case signal = <-d.World.Signals:
			if d.helmEnded.Load() {
				continue
			}
		case <-lost: // SIGTERM could start a rollback
			signal, lost = os.Kill, nil
		}
		select {
		case <-ctx.Done():
		case d.toHelm <- signal:
		}
	}
}

// end clears up once Helm has ended, and returns the exit status. After a signal, each part has only a few seconds.
func (d *deploy) end(signalled context.Context, status int) int {
	briefly := func(part func(context.Context)) {
		ctx, cancel := journal.Linger(signalled)
		defer cancel()
		part(ctx)
	}
	var account *explain.Account
	briefly(d.journal.Confirm)
	briefly(func(ctx context.Context) {
		d.run.Written, d.run.Outcome = d.journal.Entries(), d.outcome(ctx, status)
		if account = d.conclude(ctx); d.endedWait.Load() {
			d.clearUp(ctx, rescue.AfterEndedWait)
		}
	})
	undone := d.undo(status)
	briefly(func(ctx context.Context) {
		defer d.journal.Unlock(ctx)
		if undone {
			d.run.Outcome = d.outcome(ctx, status)
		}
		if d.journal.IsLost() {
			d.sayError(journal.ErrLost)
		} else if d.clearUp(ctx, rescue.AfterHelm) {
			d.summarize(ctx, account)
			d.clearUp(ctx, rescue.AtTheEnd)
		}
	})
	return status
}

// clearUp has the rescues of a moment act, whose failure can change the result no more. It reports whether there is time left.
func (d *deploy) clearUp(ctx context.Context, when rescue.Moment) bool {
	switch err := d.act(ctx, when); {
	case errors.Is(err, journal.ErrInterrupted):
		d.say("warning: gave up clearing up. What was written early stays, and a retry adopts it")
	case err != nil:
		d.sayError(err)
	}
	return ctx.Err() == nil
}

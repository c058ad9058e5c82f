package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// A takeover is what --fail-fast and some fixes take from Helm: waiting, ending the wait, and undoing a failure.
type takeover struct {
	// command is what Helm is given: the user's, without the flags whose meaning hookorder keeps.
	command helm.Command
	// patience is that of --fail-fast, or 0.
	patience time.Duration
	// wait is nil unless Helm runs without --wait, so that its last hooks start at once.
	wait *rescue.Wait
	// undoes is set if hookorder, and not Helm, does what --atomic asks.
	undoes bool

	rescuer *rescuer
	helm    Helm
	stderr  io.Writer
}

// The causes with which hookorder ends a wait.
var (
	errGaveUp       = errors.New("hookorder has given up")
	errGaveUpOnHook = fmt.Errorf("%w on a hook", errGaveUp)
)

// takeOver decides which jobs leave Helm. One that hookorder could not finish stays there, and the feature that wanted it is turned off.
func (d *deploy) takeOver() *takeover {
	t := &takeover{command: d.user, patience: d.settings.FailFast, rescuer: d.rescuer, helm: d.world.Helm, stderr: d.settings.Console.Stderr}
	r, unreadable := d.rescuer.run, d.rescuer.unreadable
	// A first install has nothing to replace but what is created early, which Helm 4 then refuses to adopt.
	if unreadable == nil && r.Event == hooks.PreInstall && r.Revision == 1 && !d.user.On("take-ownership") {
		t.command = t.command.Without("force", "force-replace")
	}
	if unreadable != nil && t.patience > 0 {
		d.tell.Warn("--fail-fast is off, since the release's records cannot be read: %v", unreadable)
		t.patience = 0
	}
	// With no time to wait in, Helm's one look at the workloads is all there is to it.
	waits := r.Asked(rescue.FixWaitDeadlock) && d.user.Waits() && r.Event != hooks.PreDelete && !d.user.GivesUpAtOnce(r.Helm)
	switch obstacle := cmp.Or(r.Store.Changeable(), unreadable); {
	case waits && obstacle != nil:
		d.tell.Warn("--fix wait-deadlock is off, since it must change Helm's record: %v", obstacle)
	case waits && d.user.DryRun():
		d.tell.Say("would run Helm without --wait, and keep the revision pending until the workloads are ready")
	case waits:
		t.wait = rescue.NewWait(r)
	}
	// Interrupted under --atomic, Helm would go on upgrading while it rolls back.
	// And with no wait of its own, it would see no failure to undo.
	// Nor could its own rollback get past a replaced StatefulSet.
	mayReplace := r.Asked(rescue.FixImmutableField) && r.Event == hooks.PreUpgrade && unreadable == nil
	t.undoes = d.user.Atomic() && d.user.Renders() && !d.user.DryRun() && (t.patience > 0 || t.wait != nil || mayReplace)
	if t.undoes {
		t.command = t.command.WithoutUndoing(r.Helm)
	}
	if t.wait != nil {
		t.command = t.command.Without("wait", "wait-for-jobs")
	}
	return t
}

// failFast ends the wait for a hopeless cause.
func (t *takeover) failFast(a *attempt, cause explain.Cause) {
	t.rescuer.tell.Say("giving up, since that has lasted %s (--fail-fast): %s", t.patience, cause.Headline())
	if cause.Awaited.Hook == "" {
		a.endWait(errGaveUp)
	} else if a.journal.Perform(a.attending, a.run.Expire(a.attending, cause.Awaited.Ref)) != nil {
		a.endWait(errGaveUpOnHook)
	}
}

// awaitWorkloads follows a Helm that has succeeded without waiting, and returns the exit status.
func (t *takeover) awaitWorkloads(a *attempt) int {
	unhurried, cancel := journal.Linger(a.waiting) // a signal must not leave a revision deployed that was never ready
	defer cancel()
	actions, err := t.wait.Plan(unhurried)
	for i := 0; err == nil && i < len(actions); i++ {
		allowed := unhurried
		if journal.Is[journal.Wait](actions[i]) {
			allowed = a.waiting
		}
		err = a.journal.Perform(allowed, actions[i])
	}
	if err == nil {
		return 0
	}
	if errors.Is(err, journal.ErrInterrupted) {
		err = context.Canceled
	}
	fmt.Fprintln(&a.stderr, "Error:", err)
	t.rescuer.tell.Fail(err)
	if own, loadErr := a.run.Store.Load(unhurried, a.run.Namespace, a.run.Name, a.run.Revision); loadErr == nil {
		_ = a.journal.Perform(unhurried, a.run.GiveUp(own, err)) // which warns if it fails
	}
	a.endWait(errGaveUp)
	return 1
}

// undo does what --cleanup-on-fail and --atomic ask, as Helm would have after its own timeout.
func (t *takeover) undo(ctx context.Context, a *attempt, status int) {
	if context.Cause(a.waiting) == errGaveUp { //nolint:errorlint // and not on a hook, which wraps it
		briefly, cancel := journal.Linger(ctx)
		defer cancel()
		t.rescuer.clearUp(briefly, rescue.CleanUp)
	}
	if !t.undoes || status == 0 || status >= helm.SignalStatus || a.journal.IsLost() {
		return
	}
	command, possible := t.undoCommand()
	if !possible {
		return
	}
	if command.Verb() == "rollback" {
		if err := t.rescuer.beforeOwnRollback(context.WithoutCancel(ctx), command.RollbackTarget()); err != nil {
			t.rescuer.tell.Fail(err)
		}
	}
	// Helm finishes its own rollback whatever signals come. This one ends only if another run takes over.
	command.Sheltered = true
	kill := make(chan os.Signal, 1)
	defer context.AfterFunc(a.journal.Lost(), func() { kill <- os.Kill })()
	call := Call{Stdout: io.Discard, Stderr: io.MultiWriter(&a.stderr, t.stderr), Signals: kill}
	if _, err := t.helm.Run(command, call); err != nil {
		t.rescuer.tell.Fail(err)
	}
	briefly, cancel := journal.Linger(ctx)
	defer cancel()
	a.run.Outcome = a.outcome(briefly, status)
}

// undoCommand returns the uninstall or the rollback, with the settings that Helm passes on to its own.
func (t *takeover) undoCommand() (command helm.Command, possible bool) {
	r, tell := t.rescuer.run, t.rescuer.tell
	if errors.Is(r.Outcome.Doubt, errUnreadable) {
		tell(event.Notice{Level: event.Warning, Lines: []string{
			"nothing is rolled back, since neither hookorder nor Helm can read the release's records",
			"Once they can be read, see where it stands with " + r.Typed("hookorder why") + ".",
		}})
	}
	if own := r.Outcome.Own; own == nil || own.Info.Status != release.StatusFailed {
		return command, false
	}
	if r.Event == hooks.PreInstall {
		tell.Say("uninstalling the failed release, as Helm would have")
		if r.Helm.Major == 3 {
			return r.Command.Keeping("timeout", "no-hooks").Only("uninstall", r.Name), true
		}
		return r.Command.Keeping("timeout", "no-hooks", "wait").Only("uninstall", r.Name).Waiting(r.Helm), true
	}
	good := r.LastGood()
	if good == 0 {
		tell.Say("no earlier revision has succeeded, so there is none to roll back to")
		return command, false
	}
	tell.Say("rolling back to revision %d, as Helm would have", good)
	command = r.Command.Keeping(
		"timeout", "no-hooks", "wait", "wait-for-jobs", "recreate-pods", "force", "force-replace", "force-conflicts", "server-side")
	return command.Only("rollback", r.Name, strconv.Itoa(good)).Waiting(r.Helm).With("history-max", "0"), true
}

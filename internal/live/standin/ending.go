package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// This file has what --fail-fast and --fix wait-deadlock take over from Helm: ending the wait, and undoing a failure.

// takeOverFlags removes from Helm's command the flags whose meaning hookorder keeps.
// A job that it could not finish stays with Helm, and the feature that wanted it is turned off.
func (d *deploy) takeOverFlags() {
	r := d.run
	if d.unreadable != nil && d.FailFast > 0 {
		d.sayf("warning: --fail-fast is off, since the release's records cannot be read: %v", d.unreadable)
		d.FailFast = 0
	}
	// With no time to wait in, Helm's one look at the workloads is all there is to it.
	wanted := r.Asked(rescue.FixWaitDeadlock) && d.user.Waits() && r.Event != hooks.PreDelete && !d.user.GivesUpAtOnce(r.Helm)
	if obstacle := cmp.Or(r.Store.Changeable(), d.unreadable); wanted && obstacle != nil {
		d.sayf("warning: --fix wait-deadlock is off, since it must change Helm's record: %v", obstacle)
	} else {
		r.WaitsItself = wanted
	}
	if d.journal.DryRun {
		if r.WaitsItself {
			d.say("would run Helm without --wait, and keep the revision pending until the workloads are ready")
		}
		return
	}
	// Interrupted under --atomic, Helm would go on upgrading while it rolls back.
	// And with no wait of its own, it would see no failure to undo.
	d.undoesItself = d.user.Atomic() && d.user.Renders() && (d.FailFast > 0 || r.WaitsItself)
	if d.undoesItself {
		d.command = d.waiting(d.command.Without("atomic", "rollback-on-failure"))
	}
	if r.WaitsItself {
		d.command = d.command.Without("wait", "wait-for-jobs")
	}
}

// waiting returns a command with the --wait that --atomic implies.
func (d *deploy) waiting(command helm.Command) helm.Command {
	if command.Waits() {
		return command
	}
	return command.With("wait", map[bool]string{true: "true", false: "watcher"}[d.run.Helm.Major == 3])
}

// failFast ends the wait at the first hopeless cause. endOwnWait is for that of --fix wait-deadlock.
func (d *deploy) failFast(ctx context.Context, endOwnWait context.CancelFunc) {
	select {
	case <-ctx.Done():
	case cause := <-d.watch.Hopeless():
		d.sayf("giving up, since that has lasted %s (--fail-fast): %s", d.FailFast, cause.Headline())
		if cause.Hook != "" && d.journal.Perform(ctx, d.run.Expire(ctx, cause.Subject())) == nil {
			return
		}
		d.endedWait.Store(cause.Hook == "")
		if endOwnWait(); !d.helmEnded.Load() {
			d.endedHelm.Store(true)
			d.toHelm <- syscall.SIGTERM
		}
	}
}

// awaitWorkloads follows a Helm that has succeeded without waiting, and returns the exit status.
func (d *deploy) awaitWorkloads(ctx context.Context) int {
	unhurried, cancel := journal.Linger(ctx) // a signal must not leave a revision deployed that was never ready
	defer cancel()
	actions, err := d.plan(unhurried, rescue.AfterSuccess)
	for _, action := range actions {
		allowed := unhurried
		if _, waits := action.Op.(journal.Wait); waits {
			allowed = ctx
		}
		if err = d.journal.Perform(allowed, action); err != nil {
			break
		}
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, journal.ErrInterrupted):
		err = context.Canceled
	default:
		d.endedWait.Store(true)
	}
	fmt.Fprintln(&d.stderr, "Error:", err)
	d.sayError(err)
	if own, loadErr := d.run.Store.Load(unhurried, d.run.Namespace, d.run.Name, d.run.Revision); loadErr == nil {
		_ = d.journal.Perform(unhurried, d.run.GiveUp(own, err)) // which warns if it fails
	}
	return 1
}

// undo does what --atomic asks, as Helm would, and reports whether it has run Helm for that.
func (d *deploy) undo(status int) bool {
	r, own := d.run, d.run.Outcome.Own
	if !d.undoesItself || status == 0 || status >= helm.SignalStatus || d.journal.IsLost() {
		return false
	}
	if errors.Is(r.Outcome.Doubt, errUnreadable) {
		d.say("warning: nothing is rolled back, since neither hookorder nor Helm can read the release's records",
			"Once they can be read, see where it stands with "+r.Typed("hookorder why")+".")
	}
	if own == nil || own.Info.Status != release.StatusFailed {
		return false
	}
	command, possible := d.undoCommand()
	if !possible {
		return false
	}
	// Helm finishes its own rollback whatever signals come. This one ends only if another run takes over.
	command.Sheltered = true
	kill, ended := make(chan os.Signal, 1), make(chan struct{})
	defer close(ended)
	go func() {
		select {
		case <-d.journal.Lost():
			kill <- os.Kill
		case <-ended:
		}
	}()
	call := Call{Stdout: io.Discard, Stderr: io.MultiWriter(&d.stderr, d.Console.Stderr), Signals: kill}
	if _, err := d.Helm.Run(command, call); err != nil {
		d.sayError(err)
	}
	return true
}

// undoCommand returns the uninstall or the rollback, with the settings that Helm passes on to its own.
func (d *deploy) undoCommand() (command helm.Command, possible bool) {
	r := d.run
	if r.Event == hooks.PreInstall {
		d.say("uninstalling the failed release, as Helm would have")
		if r.Helm.Major == 3 {
			return d.user.Keeping("timeout", "no-hooks").Only("uninstall", r.Name), true
		}
		return d.waiting(d.user.Keeping("timeout", "no-hooks", "wait").Only("uninstall", r.Name)), true
	}
	good := r.LastGood()
	if good == 0 {
		d.say("no earlier revision has succeeded, so there is none to roll back to")
		return command, false
	}
	d.sayf("rolling back to revision %d, as Helm would have", good)
	command = d.user.Keeping(
		"timeout", "no-hooks", "wait", "wait-for-jobs", "recreate-pods", "force", "force-replace", "force-conflicts", "server-side")
	return d.waiting(command.Only("rollback", r.Name, strconv.Itoa(good))).With("history-max", "0"), true
}

package standin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"syscall"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// This file has what --fail-fast and --fix wait-deadlock take over from Helm: ending the wait, and undoing a failure.

// undoesItself reports whether hookorder does what --atomic asks. Interrupted under that flag, Helm
// would go on upgrading while it rolls back. And with no wait of its own, it would see no failure to undo.
func (d *deploy) undoesItself() bool {
	return d.user.Atomic() && d.user.Renders() && !d.journal.DryRun && (d.FailFast > 0 || d.run.WaitsItself())
}

// takeOverFlags removes from Helm's command the flags whose meaning hookorder keeps.
func (d *deploy) takeOverFlags() error {
	if d.undoesItself() {
		d.command = d.waiting(d.command.Without("atomic", "rollback-on-failure"))
	}
	if !d.run.WaitsItself() {
		return nil
	} else if err := errors.Join(d.run.Store.Changeable(), d.unreadable); err != nil {
		return fmt.Errorf("--fix wait-deadlock must change Helm's record: %w", err)
	} else if d.journal.DryRun {
		d.say("would run Helm without --wait, and keep the revision pending until the workloads are ready")
		return nil
	}
	d.command = d.command.Without("wait", "wait-for-jobs")
	return nil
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
		if cause.Hook != "" && cause.Subject().Type == kube.Job && d.journal.Perform(ctx, d.run.Expire(ctx, cause.Subject())) == nil {
			return
		}
		d.endedWait.Store(cause.Hook == "")
		if endOwnWait(); !d.helmEnded.Load() {
			d.toHelm <- syscall.SIGTERM
		}
	}
}

// awaitWorkloads follows a Helm that has succeeded without waiting, and returns the exit status.
func (d *deploy) awaitWorkloads(ctx context.Context) int {
	unhurried, cancel := journal.Linger(ctx) // a signal must not leave a revision deployed that was never ready
	defer cancel()
	actions, err := d.plan(unhurried, rescue.AfterSuccess)
	if err == nil {
		if err = d.journal.Perform(unhurried, actions[:1]...); err == nil {
			err = d.journal.Perform(ctx, actions[1:]...)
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
	r := d.run
	if own := r.Outcome.Own; own == nil || !d.undoesItself() || status >= helm.SignalStatus || own.Info.Status != "failed" || d.journal.IsLost() {
		return false
	}
	command := d.user.Keeping("timeout", "no-hooks").Only("uninstall", r.Name)
	if r.Event == hooks.PreInstall {
		d.say("uninstalling the failed release, as Helm would have")
	} else if good := r.LastGood(); good == 0 {
		d.say("no earlier revision has succeeded, so there is none to roll back to")
		return false
	} else {
		d.sayf("rolling back to revision %d, as Helm would have", good)
		command = d.user.Keeping("timeout", "no-hooks", "wait", "wait-for-jobs", "force", "force-replace", "force-conflicts", "server-side")
		command = d.waiting(command.Only("rollback", r.Name, strconv.Itoa(good))).With("history-max", "0")
	}
	d.helmEnded.Store(false)
	defer d.helmEnded.Store(true)
	if _, err := d.Helm.Run(command, Call{Stdout: io.Discard, Stderr: io.MultiWriter(&d.stderr, d.Console.Stderr), Signals: d.toHelm}); err != nil {
		d.sayError(err)
	}
	return true
}

package standin

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A deploy is one command of Helm that hookorder takes part in.
type deploy struct {
	settings StandIn
	world    World
	// user is the command as the user gave it.
	user     helm.Command
	mask     *mask.Mask
	tell     event.Sink
	renderer *renderer
	// rescuer is nil if the command works on no named release: it only renders, or Helm makes up the name.
	rescuer *rescuer

	// isRefused is set once the preflight has stopped the deploy, and unchecked tells what it could not ask.
	isRefused atomic.Bool
	unchecked []string
	// allNew is set if it has seen that Helm adopts nothing.
	allNew bool
}

func (s StandIn) newDeploy(command helm.Command, world World) *deploy {
	d := &deploy{settings: s, world: world, user: command, mask: &mask.Mask{}}
	d.tell = s.Console.Tell.Masked(d.mask)
	d.rescuer = newRescuer(s.Options, command, world, d.tell)
	d.renderer = &renderer{settings: s, world: world, user: command, mask: d.mask, tell: d.tell, rescuer: d.rescuer}
	return d
}

// do takes the steps of a deploy, and returns its exit status.
func (d *deploy) do(ctx context.Context) (int, error) {
	if err := d.rescuer.lock(ctx); err != nil {
		return d.stop(ctx, err), nil
	}
	d.retryAsInstall(ctx)
	takeover := d.takeOver()
	if err := d.beforeStoredHooks(ctx); err != nil {
		return d.stop(ctx, err), nil
	}
	if d.rescuer.journal.DryRun {
		return d.callHelm(ctx, takeover.command, nil, d.world.Signals)
	}

	attempt := d.startAttempt(ctx, takeover)
	defer attempt.close()
	status, err := d.runHelm(ctx, takeover, attempt) // which calls beforeHooks
	summary := attempt.explain(ctx, status)
	takeover.undo(ctx, attempt, status)
	d.conclude(ctx, summary)
	return status, err
}

// beforeHooks has the steps inside Helm's call of its post-renderer. That is the last moment
// before the hooks, and the only one that has the bytes which Helm will install.
func (d *deploy) beforeHooks(ctx context.Context, request relay.Request) ([]byte, error) {
	rendered, err := d.renderer.render(ctx, request)
	if err != nil {
		return nil, err
	}
	if rendered.given == nil {
		return rendered.manifests, nil
	}
	if rendered.whole == nil { // Helm's own dry run fails, and the preflight may know why
		return rendered.manifests, d.preflight(ctx, rendered.given, nil, rendered)
	}
	d.rescuer.run.Random = rendered.isRandom
	actions, err := d.plan(ctx, rendered.whole, rendered)
	if err != nil {
		return nil, err
	}
	return d.repair(ctx, rendered, actions)
}

// plan returns what the rescues would do before the hooks, once the preflight has let the deploy through.
func (d *deploy) plan(ctx context.Context, objects *timeline.Helm, chart *rendering) ([]journal.Action, error) {
	r := d.rescuer.run
	r.Release, r.Remnants = objects, r.FindRemnants(ctx)
	actions, err := d.rescuer.plan(ctx, beforeHooks)
	if err != nil {
		return nil, err
	}
	return actions, d.preflight(ctx, objects, actions, chart)
}

// beforeStoredHooks has the same steps for an uninstall or a rollback, whose objects are in a record.
func (d *deploy) beforeStoredHooks(ctx context.Context) error {
	if d.user.Renders() {
		return ctx.Err()
	}
	stored := d.rescuer.stored(ctx, d.settings.Options.Graph())
	if stored == nil { // Helm has the words for that
		return ctx.Err()
	}
	d.mask.AddObjects(stored.Nodes)
	actions, err := d.plan(ctx, stored, nil)
	if err != nil {
		return err
	}
	return cmp.Or(d.rescuer.journal.Perform(ctx, actions...), ctx.Err())
}

// repair has the rescues act before an install or an upgrade. It returns the manifests as Helm must have them.
func (d *deploy) repair(ctx context.Context, rendered *rendering, actions []journal.Action) ([]byte, error) {
	if journal.Writes(actions) && !d.rescuer.journal.DryRun {
		if err := d.renderer.validate(ctx, rendered); err != nil {
			return rendered.manifests, d.renderer.withoutDryRun(ctx, err)
		}
		if err := d.rescuer.checkTurn(ctx); err != nil {
			return nil, err
		}
	}
	if err := d.rescuer.journal.Perform(ctx, actions...); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, journal.ErrInterrupted
	}
	return rendered.keepingEmptyKeys(ctx, d.rescuer.run)
}

// runHelm runs Helm and, if hookorder has taken that over, waits for the workloads.
func (d *deploy) runHelm(ctx context.Context, takeover *takeover, attempt *attempt) (int, error) {
	signals, stopRelay := attempt.relay(d.world.Signals)
	status, err := d.callHelm(ctx, takeover.command, attempt, signals)
	stopRelay()
	if status != 0 && attempt.wasGivenUp() { // a rollback dies of our signal, where Helm's own timeout ends with 1
		return 1, err
	}
	if status == 0 && err == nil && takeover.wait != nil {
		if status = takeover.awaitWorkloads(attempt); status != 0 {
			return status, nil
		}
	}
	_, _ = attempt.announcement.WriteTo(d.settings.Console.Stdout)
	return status, err
}

// stop ends a deploy before Helm has started, and returns the exit status.
func (d *deploy) stop(ctx context.Context, err error) int {
	status := interruptedStatus
	if ctx.Err() == nil {
		status = 1
		d.tellStop(err)
	}
	if !d.rescuer.journal.DryRun {
		d.rescuer.run.Outcome = rescue.Outcome{Failed: true}
		d.conclude(ctx, event.Summary{})
	}
	return status
}

func (d *deploy) tellStop(err error) {
	if !errors.Is(err, errRefused) {
		d.tell.Fail(err)
	}
}

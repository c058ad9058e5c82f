package standin

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
)

// errStepsAside tells that Helm has not come to its hooks, and is to run with no post-renderer of ours.
var errStepsAside = errors.New("hookorder cannot be the post-renderer")

// callHelm runs a command, with hookorder as its post-renderer if that can be. The attempt is nil if it changes nothing.
func (d *deploy) callHelm(ctx context.Context, command helm.Command, attempt *attempt, signals <-chan os.Signal) (int, error) {
	console := d.settings.Console
	call := Call{Stdout: console.Stdout, Signals: signals}
	call.Stderr = muted{console.Stderr, d.isRefused.Load} // Helm would only complain of its post-renderer
	if attempt != nil {
		call = attempt.begin(call)
	}
	status, err := d.callWithPostRenderer(ctx, command, attempt, call)
	if !errors.Is(err, errStepsAside) {
		return status, err
	}

	// A signal that the first Helm has taken would not reach the second.
	hasLostLease := attempt != nil && attempt.journal.IsLost()
	if ctx.Err() != nil || hasLostLease {
		return interruptedStatus, nil //nolint:nilerr // the status tells that
	}
	attempt.releaseUnheld(ctx)
	return d.world.Helm.Run(command, call)
}

// callWithPostRenderer looks ahead while Helm starts. Of the few charts that a post-renderer would harm,
// Helm gets no further than that call, and what it has said until then is dropped.
func (d *deploy) callWithPostRenderer(ctx context.Context, command helm.Command, attempt *attempt, call Call) (int, error) {
	whileHelmRuns, giveUp := context.WithCancel(ctx)
	defer giveUp()
	if !d.renderer.start(whileHelmRuns, command) {
		return 0, errStepsAside
	}
	stderr := &gate{to: call.Stderr}
	isHarmless := sync.OnceValue(func() bool {
		if !d.renderer.lookAhead(ctx) {
			return false
		}
		stderr.open()
		return true
	})
	if d.renderer.rendersAlongside() {
		go isHarmless()
	} else if !isHarmless() || ctx.Err() != nil {
		return 0, errStepsAside
	}

	call.Stderr, call.Failed, call.Ended = stderr, d.renderer.tellTheirFailure, giveUp
	call.Render = func(request relay.Request) ([]byte, error) {
		if !isHarmless() {
			return nil, errStepsAside
		}
		manifests, err := d.beforeHooks(whileHelmRuns, request)
		if err != nil { // Helm 4 would not show it
			d.tellStop(err)
			return nil, errStopped
		}
		attempt.release(whileHelmRuns)
		return d.renderer.finish(manifests), nil
	}
	status, err := d.world.Helm.Run(command, call)
	if !isHarmless() {
		return status, errStepsAside
	}
	return status, err
}

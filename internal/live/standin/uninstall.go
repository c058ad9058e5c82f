package standin

import (
	"context"
	"os"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// uninstall first creates what pre-delete hooks need and a failed install never made.
func (r *run) uninstall() (int, error) {
	whileHelmRuns, helmEnded := context.WithCancel(r.ctx)
	defer helmEnded()
	cleanup, succeeded := context.WithoutCancel(r.ctx), false
	for _, name := range r.command.Words()[1:] {
		stored, err := r.command.Status(r.ctx, name, 0)
		if err != nil || stored.Info.Status == release.StatusUninstalled { // Helm has the words for that
			continue
		}
		selector := r.newSelector(r.Options, false)
		selector.graph.Namespace = stored.Namespace
		t, err := selector.survey(stored.Stream())
		if err != nil {
			continue
		}
		j := &journal{run: r, release: stored, event: hooks.PreDelete}
		defer func() {
			if succeeded && len(j.entries) > 0 {
				j.deleteUnstartedHooks(cleanup, t)
			}
			j.close(cleanup, true)
		}()
		if err := j.provide(r.ctx, t, selector.choose(t, hooks.PreDelete)); err != nil {
			return 1, err
		}
		go r.explainStuckHooks(whileHelmRuns, name)
	}
	if r.ctx.Err() != nil {
		return interruptedStatus, nil
	}
	status, err := r.command.Attend(os.Stdout, r.signals)
	succeeded = status == 0 && err == nil
	return status, err
}

// deleteUnstartedHooks removes the Jobs on which the install hung. They have no
// logs to lose, and would start as soon as a later install made what they wait for.
func (j *journal) deleteUnstartedHooks(ctx context.Context, t *timeline.Helm) {
	for _, n := range t.HooksAt(hooks.PreInstall) {
		if !n.Is(graph.Job) || n.Name == "" || !t.Hook(n).Deletes(hooks.Succeeded) {
			continue
		}
		if job, pods, err := j.cluster.hookPods(ctx, n); err == nil && job != nil && !hasStarted(job, pods) && j.cluster.delete(ctx, job) == nil {
			j.sayf("deleted %s, a hook that never started", n)
		}
	}
}

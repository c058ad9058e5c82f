package rescue

import (
	"context"
	"fmt"
	"slices"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

const useStuckHook = "`hookorder --fix stuck-hook helm ...`"

// FixStuckHook lets [StuckHook] act, and not just warn.
var FixStuckHook = &fix.Fix{
	Name:      "stuck-hook",
	Help:      "wait for, or delete, a hook Job that an earlier run left",
	WorksWith: fix.StandIn,
	Cures:     "stuck-hook",
}

// StuckHook deals with the hook Jobs that an earlier run has left. Helm deletes one in the middle of its work if
// it has the policy before-hook-creation. If not, Helm 3 stops at it, and Helm 4 may take its old result for this run's.
func StuckHook(ctx context.Context, r *Run) ([]journal.Action, error) {
	jobs := slices.DeleteFunc(r.hooksOfRun(), func(n *graph.Node) bool { return !n.Is(graph.Job) || n.Name == "" })
	live, _ := r.getAll(ctx, jobs)
	var waits, actions []journal.Action
	tookOver := r.tookOver(ctx)
	for i, n := range jobs {
		replaced := r.Release.Hook(n).Deletes(hooks.BeforeCreation)
		if live[i] == nil || replaced && kube.As[batch.Job](live[i]).Status.Active == 0 {
			continue
		}
		job, err := r.job(ctx, record.RefOf(n))
		if job == nil {
			continue
		}
		patient := r.Asked(FixStuckHook) || tookOver
		switch {
		case replaced && err == nil && job.isInitializing() && !tookOver: // it waits for something, which this run may cure
		case err != nil && patient && job.Status.Active > 0:
			return nil, fmt.Errorf("cannot tell whether %s is still running: %w", n, err)
		case job.running() && patient:
			waits = append(waits, r.awaitEnd(n))
		case job.running() && replaced:
			actions = append(actions, journal.Warnf("%s is still running from an earlier run, and Helm is about to delete it. %s waits for it instead", n, useStuckHook))
		}
		if !replaced {
			actions = append(actions, r.removeLeftover(ctx, n, job)...)
		}
	}
	return append(waits, actions...), nil
}

// hooksOfRun returns the hooks that the command will run.
func (r *Run) hooksOfRun() []*graph.Node {
	if r.Command.On("no-hooks") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Release.Nodes), func(n *graph.Node) bool {
		return !r.Release.Hook(n).RunsAt(r.Event, timeline.After(r.Event))
	})
}

func (j *liveJob) running() bool { return slices.ContainsFunc(j.pods, kube.IsRunning) }

// isInitializing reports whether no pod has got past its init containers.
func (j *liveJob) isInitializing() bool {
	return !slices.ContainsFunc(j.pods, func(pod *core.Pod) bool { return pod.Status.Phase == core.PodRunning })
}

func (r *Run) awaitEnd(n *graph.Node) journal.Action {
	return journal.Action{Vital: true, Op: journal.Wait{
		For: n.String() + " of an earlier run to end", Limit: r.Timeout(),
		Until: func(ctx context.Context) bool {
			job, err := r.job(ctx, record.RefOf(n))
			return err == nil && (job == nil || !job.running())
		},
		Otherwise: journal.Stop(
			fmt.Sprintf("%s is still running after %s, and this run would delete it", n, r.Timeout()),
			"Try again when it has ended. To end it now: "+r.Kubectl("delete", record.RefOf(n)),
		),
	}}
}

func (r *Run) removeLeftover(ctx context.Context, n *graph.Node, job *liveJob) []journal.Action {
	switch {
	case !r.Asked(FixStuckHook):
		return []journal.Action{journal.Warnf("%s is left from an earlier run. Helm will stop at it, or take its old result for a new one. %s removes it first", n, useStuckHook)}
	case !r.recordsShow(ctx, job):
		return []journal.Action{journal.Warnf("%s is in the way, and no record shows that it is this release's. If it is: %s", n, r.Kubectl("delete", record.RefOf(n)))}
	}
	// A pod that has not started has no log to keep, and must not start later.
	return []journal.Action{
		{Op: journal.Delete{Live: job.live, Orphan: job.started() && !job.hasUnstartedPod()}, Verb: journal.Deletes, Text: n.String() + ", a hook that an earlier run left", Vital: true},
		{Op: journal.Wait{Limit: r.Timeout(), Afresh: true, Until: func(ctx context.Context) bool {
			live, err := r.Cluster.Get(ctx, record.RefOf(n))
			return err == nil && (live == nil || live.GetUID() != job.UID)
		}}},
	}
}

func (j *liveJob) hasUnstartedPod() bool {
	for _, pod := range j.pods {
		if !kube.HasStarted(pod) || pod.Spec.RestartPolicy == "OnFailure" && j.Status.Active > 0 { // left alone, that would be restarted for ever
			return true
		}
	}
	return false
}

package rescue

import (
	"context"
	"slices"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// UnstartedHooks removes, with the uninstall of a failed install, the Jobs on which that hung. They have
// no logs to lose, and would start as soon as a later install made what they wait for.
func UnstartedHooks(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Event != hooks.PreDelete || r.Outcome.Failed || len(r.Written) == 0 {
		return nil, nil
	}
	return r.deleteUnstarted(ctx, hooks.PreInstall, hooks.Succeeded), nil
}

// deleteHungHooks removes the Jobs on which an earlier run hung, and which Helm is about to replace.
// With what is created early they would start, and be deleted in the middle of their work.
func (r *Run) deleteHungHooks(ctx context.Context) []journal.Action {
	if r.Revision == 1 || !r.installs() || r.Command.On("no-hooks") {
		return nil
	}
	return r.deleteUnstarted(ctx, r.Event, hooks.BeforeCreation)
}

func (r *Run) deleteUnstarted(ctx context.Context, event hooks.Event, policy hooks.Policy) []journal.Action {
	var actions []journal.Action
	for _, n := range r.Release.HooksAt(event) {
		if !n.Is(graph.Job) || n.Name == "" || !r.Release.Hook(n).Deletes(policy) {
			continue
		}
		job, err := r.job(ctx, record.RefOf(n))
		if err == nil && job != nil && !job.started() && r.recordsShow(ctx, job) {
			actions = append(actions, journal.Action{Op: journal.Delete{Live: job.live}, Verb: journal.Deletes, Text: n.String() + ", a hook that never started"})
		}
	}
	return actions
}

// A liveJob is a Job in the cluster, with its pods.
type liveJob struct {
	*batch.Job
	live *kube.Object
	pods []*core.Pod
}

// job returns nil for one that is absent.
func (r *Run) job(ctx context.Context, ref kube.Ref) (*liveJob, error) {
	live, err := r.Cluster.Get(ctx, ref)
	if live == nil {
		return nil, err
	}
	job := &liveJob{Job: kube.As[batch.Job](live), live: live}
	if job.Spec.Selector == nil {
		return job, nil
	}
	pods, err := r.Cluster.List(ctx, kube.Query{Type: kube.Pod, Namespace: ref.Namespace, Labels: metav1.FormatLabelSelector(job.Spec.Selector)})
	for _, pod := range pods {
		job.pods = append(job.pods, kube.As[core.Pod](pod))
	}
	return job, err
}

func (j *liveJob) started() bool {
	return j.Status.Succeeded+j.Status.Failed > 0 || slices.ContainsFunc(j.pods, kube.HasStarted)
}

package rescue

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// ImmutableJob warns before a Job runs again under another name, which the post-renderer gives it for --fix immutable-job.
func ImmutableJob(ctx context.Context, r *Run) ([]journal.Action, error) {
	jobs := ordinaryJobs(r.Release)
	for _, job := range jobs {
		// Helm 3 has kept its hooks from the post-renderer.
		if name := timeline.ChartName(job); name != job.Name && r.installs() && r.Release.ReferrerOfJob(name, job) != nil {
			return []journal.Action{journal.Refuse(fmt.Sprintf("--fix immutable-job would rename Job/%s, to which %s refers: leave the flag out", name, r.Release.ReferrerOfJob(name, job)))}, nil
		}
	}
	version := r.History.Latest(release.StatusDeployed).Version
	if len(jobs) == 0 || version == 0 || r.Event == hooks.PreDelete {
		return nil, nil
	}
	deployed, err := r.History.Objects(ctx, version)
	if err != nil {
		return nil, nil //nolint:nilerr // there is then nothing to warn of
	}
	var actions []journal.Action
	for _, old := range ordinaryJobs(deployed) {
		i := slices.IndexFunc(jobs, func(n *graph.Node) bool {
			return timeline.ChartName(n) == timeline.ChartName(old) && n.Key.Namespace == old.Key.Namespace
		})
		if i < 0 || jobs[i].Name == old.Name {
			continue
		}
		state := "has finished"
		if job, _ := r.job(ctx, record.RefOf(old)); job != nil && job.Status.Active > 0 {
			state = "is still active, and Helm deletes it"
		}
		actions = append(actions, journal.Warnf("%s %s. It runs again, as %s", old, state, jobs[i]))
	}
	return actions, nil
}

func ordinaryJobs(t *timeline.Helm) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool { return !n.Is(graph.Job) || !t.Ordinary(n) })
}

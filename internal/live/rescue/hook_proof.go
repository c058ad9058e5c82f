package rescue

import (
	"context"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file looks for proof that a Job is a hook of this release. Hooks carry no sign
// of their release, and two releases of one library chart may give theirs one name.

// recordsShow reports whether Helm created a Job for this release, and may not have for another.
func (r *Run) recordsShow(ctx context.Context, job *liveJob) bool {
	ours := r.History.Shows(ctx, func(revision *record.Revision) bool { return created(revision, job) })
	return ours && !r.anotherMayHave(ctx, job)
}

// anotherMayHave reports whether the record of another release shows the same, or cannot be read.
// Helm 4 applies a hook, and so meets no error if another run has just created it.
func (r *Run) anotherMayHave(ctx context.Context, job *liveJob) bool {
	histories, err := r.Store.Histories(ctx, r.Namespace)
	return err != nil || slices.ContainsFunc(histories, func(other *record.History) bool {
		before := slices.DeleteFunc(slices.Clone(other.Entries), func(e record.Entry) bool {
			return e.Created.After(job.CreationTimestamp.Add(clockSlack))
		})
		if other.Name == r.Name || len(before) == 0 {
			return false
		}
		revision, err := other.Load(ctx, before[len(before)-1].Version)
		return err != nil || created(revision, job)
	})
}

const (
	// clockSlack allows for creationTimestamp, which has whole seconds.
	clockSlack = 2 * time.Second
	// longestCreate bounds the time from a hook's start to its creation, since a killed run records no end.
	longestCreate = 15 * time.Second
)

// created reports whether a Job came to be while Helm ran a hook of its name for the revision.
func created(revision *record.Revision, job *liveJob) bool {
	return slices.ContainsFunc(revision.Hooks, func(hook *release.Hook) bool {
		if !revision.Ran(hook) || hook.Name != job.Name || hookRef(revision, hook) != kube.RefOf(job.live) || wasRefused(revision, hook) {
			return false
		}
		from, to := hook.LastRun.StartedAt.Time, hook.LastRun.StartedAt.Add(longestCreate).Time
		if end := hook.LastRun.CompletedAt.Time; !end.IsZero() && end.Before(to) {
			to = end
		}
		// Helm's times are by its machine's clock, which may differ from the cluster's as the record's two stamps do.
		skews := []time.Duration{0, revision.Created.Sub(revision.Info.LastDeployed.Time)}
		return slices.ContainsFunc(skews, func(skew time.Duration) bool {
			at := job.CreationTimestamp.Add(-skew)
			return at.After(from.Add(-clockSlack)) && at.Before(to.Add(clockSlack))
		})
	})
}

// wasRefused reports whether Helm failed to create a hook, as when its name was taken. These are its words for that alone.
func wasRefused(revision *record.Revision, hook *release.Hook) bool {
	return hook == revision.Current() && strings.Contains(revision.Info.Description, "warning: Hook ")
}

// hookRef returns the name in the cluster of a stored hook.
func hookRef(revision *record.Revision, hook *release.Hook) kube.Ref {
	t, err := record.Survey(hook.Manifest, graph.Options{Namespace: revision.Namespace})
	if err != nil || len(t.Nodes) == 0 {
		return kube.Job.Named(revision.Namespace, hook.Name)
	}
	return record.RefOf(t.Nodes[0])
}

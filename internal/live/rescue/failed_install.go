package rescue

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// FixFailedInstall has an upgrade run as an install, if the release has only ever failed. It writes nothing itself.
var FixFailedInstall = &fix.Fix{
	Name:      "failed-install",
	Help:      "retry a release that was never deployed as an install, with its hooks",
	WorksWith: fix.StandIn,
}

// HasOnlyFailed reports whether the records prove that the release has never been deployed.
func (r *Run) HasOnlyFailed(ctx context.Context) bool {
	if r.History == nil || r.History.Last().Status != release.StatusFailed {
		return false
	}
	// A record that has been pruned may have been deployed.
	return r.History.IsWhole() && r.History.Proves(ctx, 1, (*record.Revision).HasFailed)
}

// ObstacleToInstall tells what an install of some objects would harm that an upgrade would not, or is "". A failed install may be serving.
func (r *Run) ObstacleToInstall(ctx context.Context, objects *timeline.Helm, appliesServerSide bool) string {
	if hook := r.hookThatDeletes(ctx, objects); hook != nil {
		return fmt.Sprintf("Helm would delete %s, which exists and is an install hook", hook)
	}
	if foreign := r.unadoptable(ctx, objects); foreign != nil {
		return fmt.Sprintf("an install would refuse %s, which somebody else has created", foreign)
	}
	// An install has no earlier revision to compare with, so it removes nothing that the chart has dropped.
	for _, failed := range r.History.AppliedFailures(ctx) {
		if dropped := r.droppedSince(ctx, failed, objects, appliesServerSide); dropped != "" {
			return fmt.Sprintf("an install would not remove %s, which revision %d has applied", dropped, failed.Version)
		}
	}
	return ""
}

// hookThatDeletes returns an install hook, other than a Job or a Pod, that Helm would delete and that may exist.
func (r *Run) hookThatDeletes(ctx context.Context, objects *timeline.Helm) *graph.Node {
	deleting := slices.DeleteFunc(slices.Clone(objects.Nodes), func(n *graph.Node) bool {
		isRun := objects.Hook(n).RunsAt(hooks.PreInstall, hooks.PostInstall) && !r.Command.On("no-hooks")
		return !isRun || n.Awaited() || n.Is(graph.CRD) || n.Name == ""
	})
	live, errs := r.getAll(ctx, deleting)
	for i, n := range deleting {
		if live[i] != nil || errs[i] != nil {
			return n
		}
	}
	return nil
}

// unadoptable returns an object that exists and is not marked as the release's. An upgrade does not look at the marks of what its last revision has.
func (r *Run) unadoptable(ctx context.Context, objects *timeline.Helm) *graph.Node {
	if r.Command.On("take-ownership") {
		return nil
	}
	ordinary := objects.OrdinaryNodes()
	live, _ := r.getAll(ctx, ordinary)
	for i, n := range ordinary {
		if live[i] != nil && !r.Owns(live[i]) {
			return n
		}
	}
	return nil
}

// droppedSince names an object or a field that a revision has put in the cluster, and that some objects lack.
func (r *Run) droppedSince(ctx context.Context, failed *record.Revision, objects *timeline.Helm, appliesServerSide bool) string {
	applied, err := failed.Timeline()
	if err != nil {
		return ""
	}
	for _, n := range slices.DeleteFunc(applied.OrdinaryNodes(), timeline.Kept) {
		dropped := droppedOf(n, record.Ordinary(objects, n.Key), appliesServerSide)
		if dropped == "" {
			continue
		}
		if live, _ := r.Cluster.Get(ctx, record.RefOf(n)); live != nil {
			return dropped
		}
	}
	return ""
}

// droppedOf names an object if it has no successor, or else a field that the successor lacks. It is "" if nothing would stay.
func droppedOf(before, now *graph.Node, appliesServerSide bool) string {
	if now == nil {
		return before.String()
	}
	stated := record.FieldsOf(now)
	for _, path := range slices.Sorted(maps.Keys(record.FieldsOf(before))) {
		if _, isStated := stated[path]; !isStated && !appliesServerSide { // an apply removes it by itself
			return path + " of " + before.String()
		}
	}
	return ""
}

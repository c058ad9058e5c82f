package diagnose

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var hooksSkipped = &explain.Kind{Reason: "skipped-hooks", Says: "has not run its install hooks"}

// skippedHooks is for a release whose install has failed, and whose retry has passed: to Helm, `upgrade --install` was then an upgrade.
func (e *Examiner) skippedHooks(history *record.History) []explain.Cause {
	first, err := history.Load(e.ctx, 1)
	if err != nil || !first.HasFailed() || e.setting.Command.On("no-hooks") {
		return nil
	}
	// A deploy says so once.
	if before := history.Before(e.ctx, history.Last().Version); e.setting.isDeploy() && (before == nil || !before.HasFailed()) {
		return nil
	}
	x, err := e.examination(history, history.Last().Version)
	if err != nil {
		return nil
	}
	skipped := e.unrunInstallHooks(history, x)
	if len(skipped) == 0 {
		return nil
	}
	found := hooksSkipped.Of(releaseRef(history), "its first install failed, and Helm takes a retry for an upgrade. So it skips the install hooks "+strings.Join(skipped, ", "))
	found = found.Then("To run them, take them from %s and pass them to `kubectl create %s -f -`.", e.typed(history, "helm get hooks"), x.Place(history.Namespace))
	if !slices.ContainsFunc(x.chart.Nodes, mayHoldData) {
		found = found.Then("Or uninstall and install again: the release has no claim, database or custom resource to lose.")
	}
	return []explain.Cause{found}
}

func mayHoldData(n *graph.Node) bool {
	return n.Class() == graph.Foundations || n.IsStorage() || n.Is(graph.StatefulSet) || n.IsCustom()
}

// unrunInstallHooks names the hooks of a revision that no upgrade runs, and that have never succeeded.
func (e *Examiner) unrunInstallHooks(history *record.History, x *examination) []string {
	if !history.IsWhole() { // a record that has been pruned may have shown it
		return nil
	}
	var names []string
	for _, n := range x.chart.Nodes {
		hook := x.chart.Hook(n)
		onlyInstalls := hook.RunsAt(hooks.PreInstall, hooks.PostInstall) && !hook.RunsAt(hooks.PreUpgrade, hooks.PostUpgrade)
		if onlyInstalls && !timeline.IsCopy(n) && !e.everSucceeded(history, n) {
			names = append(names, n.String())
		}
	}
	return names
}

// everSucceeded goes by the records, and then by the cluster: the hook may have ended after Helm, or been run by hand.
func (e *Examiner) everSucceeded(history *record.History, n *graph.Node) bool {
	isRecorded := history.Shows(e.ctx, func(revision *record.Revision) bool {
		return slices.ContainsFunc(revision.Hooks, func(hook *release.Hook) bool {
			return hook.Kind == n.Kind && hook.Name == n.Name && revision.Succeeded(hook)
		})
	})
	if isRecorded || n.Name == "" {
		return isRecorded
	}
	live, _ := e.setting.Cluster.Get(e.ctx, record.RefOf(n))
	if live == nil || !n.Awaited() {
		return live != nil
	}
	return kube.ConditionOf(live, string(batch.JobComplete)).Status == "True" || kube.Text(live, "status", "phase") == string(core.PodSucceeded)
}

package rescue

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// FixWaitDeadlock has hookorder wait in Helm's place, so that the last hooks start at once.
var FixWaitDeadlock = &fix.Fix{
	Name:      "wait-deadlock",
	Help:      "run the post-install hooks first, and then wait for the workloads",
	WorksWith: fix.StandIn,
	Cures:     "wait-deadlock",
}

// Plan waits for the workloads in Helm's place. Helm has by then recorded the revision as deployed. For as long as
// the wait lasts, the records are put back to what they are while Helm waits, so that a kill leaves what it would under Helm.
func (w *Wait) Plan(ctx context.Context) ([]journal.Action, error) {
	own, err := w.Store.Load(ctx, w.Namespace, w.Name, w.Revision)
	if err != nil {
		return nil, err
	}
	awaited, err := w.awaited(own)
	if err != nil {
		return nil, err
	}
	if w.judge(ctx, awaited) == ready.Ready {
		return nil, nil
	}
	pending := map[hooks.Event]release.Status{
		hooks.PreInstall: release.StatusPendingInstall, hooks.PreUpgrade: release.StatusPendingUpgrade, hooks.PreRollback: release.StatusPendingRollback,
	}[w.Event]
	before := []journal.Action{w.restate(own, pending, "hookorder waits")}
	var after []journal.Action
	for _, e := range w.superseded() {
		if old, err := w.History.Load(ctx, e.Version); err == nil {
			before = append(before, w.restate(old, e.Status, old.Info.Description))
			after = append(after, w.restate(old, release.StatusSuperseded, old.Info.Description))
		}
	}
	after = append(after, w.restate(own, release.StatusDeployed, own.Info.Description))
	after[len(after)-1].Vital = true
	return slices.Concat(before, []journal.Action{w.awaitWorkloads(awaited)}, after), nil
}

// superseded returns the revisions that Helm marks so only once its wait has ended, as they were before.
func (r *Run) superseded() []record.Entry {
	deployed := slices.DeleteFunc(slices.Clone(r.History.Entries), func(e record.Entry) bool { return e.Status != release.StatusDeployed })
	switch {
	case r.Event == hooks.PreInstall:
		return nil
	case r.Event == hooks.PreRollback:
		return deployed
	case len(deployed) > 0:
		return deployed[len(deployed)-1:]
	}
	return []record.Entry{r.History.Last()} // an upgrade then starts from one that has failed
}

func (r *Run) restate(revision *record.Revision, status release.Status, description string) journal.Action {
	return journal.Action{Op: r.amend(revision, func(now *record.Revision) (*kube.Object, error) {
		return now.WithStatus(status, description)
	})}
}

// GiveUp returns the action that records the failure of a [Wait], in the words that Helm would.
func (r *Run) GiveUp(own *record.Revision, why error) journal.Action {
	command := map[hooks.Event]string{hooks.PreInstall: "Release", hooks.PreUpgrade: "Upgrade", hooks.PreRollback: "Release"}[r.Event]
	action := r.restate(own, release.StatusFailed, fmt.Sprintf("%s %q failed: %v", command, r.Name, why))
	action.Verb, action.Text = journal.Marks, fmt.Sprintf("revision %d of %s as failed", own.Version, r.Name)
	return action
}

// CleanUp does for --cleanup-on-fail what Helm would have done at its own timeout, when hookorder has ended the wait.
func CleanUp(ctx context.Context, r *Run) ([]journal.Action, error) {
	own := r.Outcome.Own
	if own == nil || r.Event != hooks.PreUpgrade || !r.Command.On("cleanup-on-fail") {
		return nil, nil
	}
	t, err := own.Timeline()
	if err != nil {
		return nil, err
	}
	nodes := slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool {
		return !t.Ordinary(n) || n.Name == "" || r.everApplied(ctx, n.Key, "") ||
			slices.ContainsFunc(r.Written, func(e journal.Entry) bool { return e.Ref == record.RefOf(n) }) // which is for TakeBack
	})
	live, _ := r.getAll(ctx, nodes)
	var actions []journal.Action
	for i, o := range slices.Backward(live) {
		if o != nil && r.Owns(o) && !o.GetCreationTimestamp().Time.Before(own.Created) && !own.Created.IsZero() && journal.MarkOf(o).Revision == 0 {
			actions = append(actions, journal.Action{Op: journal.Delete{Live: o}, Verb: journal.Deletes, Text: nodes[i].String() + ", as --cleanup-on-fail asks"})
		}
	}
	return actions, nil
}

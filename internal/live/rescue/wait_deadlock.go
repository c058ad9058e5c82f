package rescue

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	batch "k8s.io/api/batch/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/postrender"
)

// WaitsItself reports whether Helm runs without --wait, so that its last hooks start at once, and [WaitDeadlock] waits afterwards.
func (r *Run) WaitsItself() bool {
	return r.Asked(postrender.FixWaitDeadlock) && r.Command.Waits() && r.Event != hooks.PreDelete
}

// WaitDeadlock waits for the workloads in Helm's place. Helm has by then recorded the revision as deployed. For as long as
// the wait lasts, the records are put back to what they are while Helm waits, so that a kill leaves what it would under Helm.
var WaitDeadlock = Rescue{
	Name:  postrender.FixWaitDeadlock,
	Cures: []string{"wait-deadlock"},
	When:  AfterSuccess,
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
		if !r.WaitsItself() {
			return nil, nil
		}
		own, err := r.Store.Load(ctx, r.Namespace, r.Name, r.Revision)
		if err != nil {
			return nil, err
		}
		t, err := own.Timeline()
		if err != nil {
			return nil, err
		}
		restate := func(revision *record.Revision, status release.Status, description string) journal.Action {
			return journal.Action{Vital: true, Op: r.amend(revision, func(now *record.Revision) (*kube.Object, error) { return now.WithStatus(status, description) })}
		}
		pending := map[hooks.Event]release.Status{
			hooks.PreInstall: release.StatusPendingInstall, hooks.PreUpgrade: release.StatusPendingUpgrade, hooks.PreRollback: release.StatusPendingRollback,
		}[r.Event]
		before, after := []journal.Action{restate(own, pending, "hookorder waits for the workloads")}, []journal.Action{restate(own, release.StatusDeployed, own.Info.Description)}
		if old, err := r.History.Load(ctx, r.History.Latest(release.StatusDeployed).Version); err == nil {
			before = append(before, restate(old, release.StatusDeployed, old.Info.Description))
			after = slices.Insert(after, 0, restate(old, release.StatusSuperseded, old.Info.Description))
		}
		w := &readiness{Run: r, left: slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool { return !t.Ordinary(n) || !r.waitsFor(n) })}
		wait := journal.Wait{Until: w.reached, Limit: r.Timeout(), Afresh: true, Fails: func() error { return w.failure }, Otherwise: journal.Stop{"timed out waiting for the workloads"}}
		return slices.Concat(before, []journal.Action{{Op: wait, Vital: true}}, after), nil
	},
}

// GiveUp returns the action that records the failure of the wait of [WaitDeadlock], in the words that Helm would.
func (r *Run) GiveUp(own *record.Revision, why error) journal.Action {
	command := map[hooks.Event]string{hooks.PreInstall: "Release", hooks.PreUpgrade: "Upgrade", hooks.PreRollback: "Rollback"}[r.Event]
	return journal.Action{Verb: journal.Marks, Text: fmt.Sprintf("revision %d of %s as failed", own.Version, r.Name), Op: r.amend(own, func(now *record.Revision) (*kube.Object, error) {
		return now.WithStatus(release.StatusFailed, fmt.Sprintf("%s %q failed: %v", command, r.Name, why))
	})}
}

func (r *Run) waitsFor(n *graph.Node) bool {
	if n.Name == "" || n.Key.Stateless() {
		return false
	} else if n.Is(graph.Job) {
		return r.Command.On("wait-for-jobs")
	}
	return r.WaitsByStatus() || n.Group == "apps" || n.IsClaim() || n.Is(graph.BarePod) || n.Is(graph.Service) || n.Is(graph.CRD)
}

// A readiness is the objects that have not been ready yet.
type readiness struct {
	*Run
	left    []*graph.Node
	failure error
}

func (w *readiness) reached(ctx context.Context) bool {
	live, _ := w.getAll(ctx, w.left)
	var left []*graph.Node
	for i, n := range w.left {
		ready := live[i] != nil && kube.Unready(live[i]) == "" && (w.WaitsByStatus() || !n.Is(graph.Service) || kube.HasAddress(live[i]))
		if live[i] != nil && n.Is(graph.Job) {
			job := kube.As[batch.Job](live[i])
			if ready = kube.JobCondition(job, batch.JobComplete) != nil; kube.JobCondition(job, batch.JobFailed) != nil {
				w.failure = fmt.Errorf("%s is not ready: it has failed", n)
			}
		}
		if !ready {
			left = append(left, n)
		}
	}
	w.left = left
	return len(left) == 0
}

// CleanUp does for --cleanup-on-fail what Helm would have done at its own timeout, when hookorder has ended the wait.
var CleanUp = Rescue{
	Name: "clean-up",
	When: AfterEndedWait,
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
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
			if o != nil && r.owns(o) && !o.GetCreationTimestamp().Time.Before(own.Created) && !own.Created.IsZero() && journal.MarkOf(o).Revision == 0 {
				actions = append(actions, journal.Action{Op: journal.Delete{Live: o}, Verb: journal.Deletes, Text: nodes[i].String() + ", as --cleanup-on-fail asks"})
			}
		}
		return actions, nil
	},
}

// DeadlockAdvice ends a wait that has timed out before a hook that might have ended it.
var DeadlockAdvice = Rescue{
	Name: "deadlock-advice",
	When: AtTheEnd,
	Plan: func(_ context.Context, r *Run) ([]journal.Action, error) {
		if r.WaitsItself() || r.Release == nil || !r.Outcome.MayBeDeadlock {
			return nil, nil
		}
		for _, n := range r.hooksOfRun() {
			if n.Awaited() && !r.Release.Hook(n).RunsAt(r.Event) {
				return []journal.Action{journal.Sayf("Helm has not started %s, as it does only once the workloads are ready. If they wait for it, run `hookorder --fix wait-deadlock helm ...`", n)}, nil
			}
		}
		return nil, nil
	},
}

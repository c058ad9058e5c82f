package rescue

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// Strays settles, once a command has succeeded, what the failed attempts before it wrote early. Helm compares
// only two revisions, and under --replace none, so it overlooks an object that a retry has renamed or dropped.
var Strays = Rescue{
	Name: "strays",
	When: BeforeHooks, // while the records are there; the actions wait for Helm's success
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
		r.strays = nil
		if r.History == nil {
			return nil, nil
		}
		seen := map[graph.Key]bool{}
		for _, e := range slices.Backward(r.History.Entries) {
			if e.Status == release.StatusDeployed || e.Status == release.StatusSuperseded {
				break
			}
			failed, err := r.History.Load(ctx, e.Version)
			if err != nil {
				break
			}
			if t, err := failed.Timeline(); err == nil {
				r.findStrays(ctx, failed, slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool {
					known := seen[n.Key]
					seen[n.Key] = seen[n.Key] || t.Ordinary(n)
					return known || !t.Ordinary(n) || n.Name == ""
				}))
			}
		}
		return nil, nil
	},
}

// A stray is an object with the mark of an earlier attempt.
type stray struct {
	node   *graph.Node
	live   *kube.Object
	failed *record.Revision
	// unapplied is set if there is proof that Helm has never applied it.
	unapplied bool
}

func (r *Run) findStrays(ctx context.Context, failed *record.Revision, nodes []*graph.Node) {
	live, _ := r.getAll(ctx, nodes)
	for i, n := range nodes {
		if live[i] != nil && r.owns(live[i]) && journal.MarkOf(live[i]).Revision > 0 {
			_, unapplied := r.neverApplied(ctx, n, live[i])
			r.strays = append(r.strays, stray{n, live[i], failed, unapplied})
		}
	}
}

// SweepStrays acts on what [Strays] has found.
var SweepStrays = Rescue{
	Name: "sweep-strays",
	When: AfterHelm,
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
		if r.Outcome.Failed {
			return nil, nil
		}
		var actions []journal.Action
		undoers := map[*record.Revision]*undoer{}
		for _, s := range r.strays {
			live, _ := r.Cluster.Get(ctx, kube.RefOf(s.live))
			if live == nil || live.GetUID() != s.live.GetUID() || journal.MarkOf(live).Revision == 0 || live.GetDeletionTimestamp() != nil {
				continue
			}
			if undoers[s.failed] == nil {
				undoers[s.failed] = r.undoerFor(ctx, s.failed)
			}
			if !s.unapplied || r.Event != hooks.PreDelete && len(r.Release.Find(s.node.Key)) > 0 {
				actions = append(actions, journal.Action{Op: journal.Unmark{Live: live}})
			} else if why := undoers[s.failed].whyKeep(s.node, live); why != "" {
				actions = append(actions, journal.Sayf("left %s in the cluster, since %s. A failed attempt created it early, and the release no longer has it", s.node, why))
			} else {
				actions = append(actions, journal.Action{Op: journal.Delete{Live: live}, Verb: journal.TakesBack, Text: s.node.String() + ", which a failed attempt created early"})
			}
		}
		return actions, nil
	},
}

// undoerFor judges as the run that recorded a failed revision would.
func (r *Run) undoerFor(ctx context.Context, failed *record.Revision) *undoer {
	then := *r
	then.Release, _ = failed.Timeline()
	then.Outcome, then.Event = Outcome{Own: failed}, hooks.PreUpgrade
	if pre, _ := failed.Events(); pre == hooks.PreInstall {
		then.Event = pre
	}
	return &undoer{Run: &then, users: r.users(ctx, then.Release)}
}

package rescue

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// A Remnant is what an earlier attempt has written early, or left as a lasting copy.
type Remnant struct {
	node *graph.Node // as that attempt had it
	live *kube.Object
	// unapplied is set if there is proof that Helm has never applied it.
	unapplied bool
	mark      journal.Mark // that it should keep
}

// KeepEdits stops a command that would overwrite what somebody has put in a remnant.
func KeepEdits(ctx context.Context, r *Run) ([]journal.Action, error) {
	for _, left := range r.Remnants {
		if keys := r.overwrittenKeys(ctx, left); len(keys) > 0 {
			return []journal.Action{r.refuseToOverwrite(left, keys)}, nil
		}
	}
	return nil, nil
}

// FindRemnants returns what the failed attempts before this one have left, while their records are there.
func (r *Run) FindRemnants(ctx context.Context) []Remnant {
	var nodes []*graph.Node
	seen := map[graph.Key]bool{}
	for _, e := range slices.Backward(r.History.Entries) {
		if e.Status == release.StatusDeployed || e.Status == release.StatusSuperseded {
			break
		}
		failed, err := r.History.Load(ctx, e.Version)
		if err != nil {
			break
		}
		t, err := failed.Timeline()
		if err != nil {
			continue
		}
		for _, n := range t.Nodes {
			if t.Ordinary(n) && n.Name != "" && !seen[n.Key] {
				nodes, seen[n.Key] = append(nodes, n), true
			}
		}
	}
	var found []Remnant
	all, _ := r.getAll(ctx, nodes)
	for i, live := range all {
		if live == nil || !r.Owns(live) || (journal.MarkOf(live).Revision == 0 && !isLastingCopy(live)) {
			continue
		}
		mark, unapplied := r.neverApplied(ctx, nodes[i], live)
		found = append(found, Remnant{nodes[i], live, unapplied, mark})
	}
	return found
}

// overwrittenKeys returns the keys that somebody else has set in a remnant, and that Helm is about to change
// only because hookorder marked the object as the release's. Without that mark, Helm would refuse to start.
func (r *Run) overwrittenKeys(ctx context.Context, left Remnant) []journal.Key {
	n := record.Ordinary(r.Release, left.node.Key)
	if n == nil || !left.unapplied || !r.installs() || r.Command.On("take-ownership") || r.upgradesFrom(ctx, n.Key) {
		return nil
	}
	wanted, err := r.asHelmWould(n)
	if err != nil {
		return nil
	}
	now, next := journal.KeysOf(left.live), journal.KeysOf(wanted)
	return slices.DeleteFunc(next.Sorted(), func(key journal.Key) bool {
		return now[key] == next[key] || !journal.KeyHasOtherWriter(left.live, key)
	})
}

// upgradesFrom reports whether the revision that Helm upgrades has an object. Helm then checks no ownership.
func (r *Run) upgradesFrom(ctx context.Context, object graph.Key) bool {
	if r.Event != hooks.PreUpgrade {
		return false
	}
	revision, err := r.History.Load(ctx, r.History.Base().Version)
	return err != nil || has(revision, object, "")
}

func (r *Run) refuseToOverwrite(left Remnant, keys []journal.Key) journal.Action {
	return journal.Refuse(
		fmt.Sprintf("Helm would overwrite %s of %s, which %s has set since a failed attempt created it early",
			journal.Names(keys), left.node, journal.OtherWriter(left.live)),
		"To keep what is there, give the chart the same value, or have it use the object as an existing one.",
		"To use the chart's value, first run "+r.Kubectl("delete", record.RefOf(left.node))+".")
}

// NameRemnants names, once a command has succeeded, the remnants that the release no longer has. Helm
// compares only two revisions, and under --replace none, so it overlooks what a retry has renamed or
// dropped. They are not deleted: the user may have come to rely on one, as with an existingSecret.
func NameRemnants(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Outcome.Failed {
		return nil, nil
	}
	var actions []journal.Action
	for _, left := range r.Remnants {
		live, _ := r.Cluster.Get(ctx, kube.RefOf(left.live))
		if live == nil || live.GetUID() != left.live.GetUID() || live.GetDeletionTimestamp() != nil {
			continue
		}
		inRelease := r.Event != hooks.PreDelete && len(r.Release.Find(left.node.Key)) > 0
		switch {
		case left.unapplied && !inRelease:
			actions = append(actions, r.nameRemnant(left.node, live))
		case journal.MarkOf(live).Revision > 0:
			actions = append(actions, journal.Unmark(live))
		}
	}
	return actions, nil
}

func (r *Run) nameRemnant(n *graph.Node, live *kube.Object) journal.Action {
	left := fmt.Sprintf("left %s in the cluster. A failed attempt created it early, and the release no longer has it", n)
	if writer := journal.OtherWriter(live); writer != "" {
		return journal.Say(left, "It is yours now: "+writer+" has written it since.")
	}
	if r.Event != hooks.PreDelete {
		if user := referrer(r.Release.Nodes, n.Key); user != nil {
			return journal.Say(left, user.String()+" still uses it.")
		}
	}
	return journal.Say(left, "If nothing needs it or its data, run "+r.Kubectl("delete", record.RefOf(n))+".")
}

// referrer returns one of some objects that names another, or nil.
func referrer(nodes []*graph.Node, object graph.Key) *graph.Node {
	for _, n := range nodes {
		if slices.ContainsFunc(n.Refs, func(ref graph.Ref) bool { return ref.To.Key == object }) {
			return n
		}
	}
	return nil
}

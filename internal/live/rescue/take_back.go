package rescue

import (
	"cmp"
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// TakeBack settles this run's early writes. It removes the hooks that they stood in for. Of the rest
// it takes back what a failure has left to nobody, and unmarks what Helm has taken over.
func TakeBack(ctx context.Context, r *Run) ([]journal.Action, error) {
	if len(r.Written) == 0 {
		return nil, nil
	}
	refs := make([]kube.Ref, len(r.Written))
	for i, e := range r.Written {
		refs[i] = e.Ref
	}
	live, errs := r.Cluster.GetAll(ctx, refs)
	u := undoer{Run: r, users: r.users(ctx, r.Release), left: map[string][]string{}}
	for i, e := range slices.Backward(r.Written) {
		switch n := r.nodeOf(e.Ref); {
		case errs[i] != nil:
			u.leave(n.String(), "it cannot be read")
		case !e.Wrote(live[i]) || live[i].GetDeletionTimestamp() != nil:
		case !r.Release.Ordinary(n):
			u.settleStandIn(e, n, live[i])
		default:
			u.settle(e, n, live[i])
		}
	}
	return u.done(), nil
}

// An undoer collects what is taken back, and what stays for which reason.
type undoer struct {
	*Run
	users   *users
	actions []journal.Action
	reasons []string
	left    map[string][]string
}

func (u *undoer) leave(what, why string) {
	if u.left[why] == nil {
		u.reasons = append(u.reasons, why)
	}
	u.left[why] = append(u.left[why], what)
}

func (u *undoer) done() []journal.Action {
	for _, why := range u.reasons {
		u.actions = append(u.actions, journal.Sayf("left %s in the cluster, since %s. A retry adopts what it needs", list(u.left[why]), why))
	}
	return u.actions
}

// settleStandIn is for what stood in for a hook that Helm has not come to.
func (u *undoer) settleStandIn(e journal.Entry, n *graph.Node, live *kube.Object) {
	why := cmp.Or(u.whyKeep(n, live), changedSince(e, live))
	if why == "" {
		u.retract(n, live, "")
		return
	}
	u.actions = append(u.actions, journal.Sayf("left %s in the cluster, since %s. Helm replaces it when it runs that hook", n, why))
}

func (u *undoer) settle(e journal.Entry, n *graph.Node, live *kube.Object) {
	o := u.Outcome
	// To Helm an object created early is not new, so its --cleanup-on-fail passes it over.
	cleansUp := o.Own != nil && o.Own.Info.Status == release.StatusFailed && u.Event == hooks.PreUpgrade && u.Command.On("cleanup-on-fail") && e.Before == nil
	switch {
	case !o.Failed && u.installs():
		u.unmark(live)
	case o.Doubt != nil:
		u.leave(n.String(), o.Doubt.Error())
	case o.Later != nil && e.Before == nil && has(o.Later, n.Key, ""): // the rollback has applied it
		u.unmark(live)
	case o.Own != nil && o.Own.Info.Status.IsPending():
		u.leave(n.String(), "Helm was ended before it could record how far it had got")
	case o.Own == nil || o.Own.Stopped() && u.Event == hooks.PreUpgrade || cleansUp:
		u.undo(e, n, live)
	case !o.Own.Stopped():
		u.unmark(live)
	} // else the failed install has it, for its retry or its uninstall
}

func (u *undoer) unmark(live *kube.Object) {
	if journal.MarkOf(live).Revision > 0 {
		u.actions = append(u.actions, journal.Unmark(live))
	}
}

// retract deletes an object that this run has created, unless there is a reason to keep it.
func (u *undoer) retract(n *graph.Node, live *kube.Object, whyKeep string) {
	if whyKeep != "" {
		u.leave(n.String(), whyKeep)
		return
	}
	u.actions = append(u.actions, journal.Action{Op: journal.Retract{Live: live}, Verb: journal.TakesBack, Text: n.String()})
}

// changedSince tells who has written an object since this run created it, or is "".
func changedSince(e journal.Entry, live *kube.Object) string {
	if writer := journal.OtherWriter(live); writer != "" {
		return writer + " has written it"
	}
	for key := range journal.KeysOf(live) {
		if !e.Unchanged(live, key) {
			return "somebody has changed it"
		}
	}
	return ""
}

func (u *undoer) undo(e journal.Entry, n *graph.Node, live *kube.Object) {
	if e.Before == nil {
		u.retract(n, live, cmp.Or(u.whyKeep(n, live), changedSince(e, live)))
		return
	}
	mark, has := journal.MarkOf(live), journal.KeysOf(live)
	var remove []journal.Key
	for _, key := range e.Added.Sorted() {
		what := journal.Names([]journal.Key{key}) + " of " + n.String()
		if _, present := has[key]; !present {
			continue
		} else if !e.Unchanged(live, key) {
			u.leave(what, "somebody has changed it")
		} else if user := u.users.ofKey(n.Key, key.Name); user != "" {
			u.leave(what, "it is in use by "+user)
		} else if hook := u.readBy(n, key.Name); hook != nil {
			u.leave(what, hook.String()+" has used it")
		} else {
			remove, mark.Keys = append(remove, key), slices.DeleteFunc(mark.Keys, func(name string) bool { return name == key.Name })
		}
	}
	if !mark.Created && len(mark.Keys) == 0 {
		mark = journal.Mark{}
	}
	if len(remove) > 0 {
		u.actions = append(u.actions, journal.Action{
			Op: journal.SetKeys{Live: live, Remove: remove, Mark: mark}, Verb: journal.TakesBack, Text: journal.Names(remove) + " of " + n.String(),
		})
	}
}

// whyKeep tells why deleting an object that hookorder has created could lose something, or is "".
func (u *undoer) whyKeep(n *graph.Node, live *kube.Object) string {
	if timeline.Kept(n) || isKept(live) {
		return "it is to be kept"
	} else if mayHoldData(n) || n.Is(graph.Service) && slices.ContainsFunc(u.Release.Backends(n), u.isLive) {
		return "data may depend on it"
	} else if user := u.users.of(live); user != "" {
		return "it is in use by " + user
	} else if hook := u.readBy(n, ""); hook != nil {
		return hook.String() + " has used it"
	} else if reader := u.users.reader(live); reader != "" {
		return reader + " has used it"
	}
	return ""
}

func (u *undoer) isLive(workload *graph.Node) bool {
	return u.users.find(workload.Key, func(use) bool { return true }) != ""
}

func mayHoldData(n *graph.Node) bool {
	return n.Class() == graph.Foundations || n.IsStorage() || n.LongRunning()
}

// readBy returns a hook that has read a Secret and succeeded, or nil. It may have stored the password somewhere.
// Unless the key is "", only a hook that reads that one counts.
func (u *undoer) readBy(n *graph.Node, key string) *graph.Node {
	for _, pod := range u.Release.HooksAt(u.Event) {
		if u.hasSucceeded(pod) && slices.ContainsFunc(pod.Refs, func(ref graph.Ref) bool { return readsSecret(ref, n, key) }) {
			return pod
		}
	}
	return nil
}

// hasSucceeded reports whether a hook of the command's first event has.
func (u *undoer) hasSucceeded(pod *graph.Node) bool {
	own := u.Outcome.Own
	if own == nil {
		return !u.Outcome.Failed
	}
	// A hook with a random name has another in the record.
	named := slices.ContainsFunc(own.Hooks, func(hook *release.Hook) bool { return hook.Kind == pod.Kind && hook.Name == pod.Name })
	return slices.ContainsFunc(own.Hooks, func(hook *release.Hook) bool {
		same := hook.Kind == pod.Kind && (hook.Name == pod.Name || (!named && hook.Path == pod.Source))
		return same && own.Succeeded(hook) && record.RunsAt(hook, u.Event)
	})
}

func readsSecret(ref graph.Ref, n *graph.Node, key string) bool {
	readsKey := key == "" || len(ref.DataKeys()) == 0 || slices.Contains(ref.DataKeys(), key)
	return ref.To.Key.Type == graph.Secret && ref.LeadsTo(n) && !ref.ToPullSecret() && readsKey
}

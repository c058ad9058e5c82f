package timeline

import (
	"slices"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// Needs implements [Timeline]. An ordinary pod has none that can be late: Helm
// creates every ordinary object before it waits for any.
func (t *Helm) Needs(phase Phase, include func(pod *graph.Node) bool) []Need {
	return t.needsAmong(t.HooksAt(hooks.Event(phase)), phase, include)
}

// NeedsOf returns all that one hook pod needs in a phase.
func (t *Helm) NeedsOf(pod *graph.Node, phase Phase) []Need {
	return t.needsAmong([]*graph.Node{pod}, phase, nil)
}

func (t *Helm) needsAmong(steps []*graph.Node, phase Phase, include func(pod *graph.Node) bool) []Need {
	event := hooks.Event(phase)
	otherUses := sync.OnceValue(func() map[*graph.Referent][]hooks.Event { return t.usesOutside(event) })

	// withheld reports whether a binding is a hook of other events on purpose: it
	// binds a group, or another hook pod runs as the account at those events.
	// At this event it would give the pod rights that the chart keeps from it.
	withheld := func(binding *graph.Node, ref graph.Ref, account *graph.Referent) bool {
		hook := t.Hook(binding)
		if ref.Relation != graph.Grants || hook.Ordinary() || hook.RunsAt(event) {
			return false
		}
		// A copy only stands in for its original at its own events.
		return IsCopy(binding) || ref.ToGroup() || (account != nil && hook.RunsAt(otherUses()[account]...))
	}
	return walkNeeds(phase, steps, include, func(pod *graph.Node, ref graph.Ref, account *graph.Referent) ([]*graph.Node, bool, bool) {
		if len(ref.To.Nodes) == 0 {
			return nil, false, true
		}
		if ref.Relation == graph.Makes && event == hooks.PostDelete { // the Secret may well outlive what it was made from
			return nil, false, false
		}
		if provider := t.Provider(ref.To.Nodes, pod, phase); provider != nil {
			return []*graph.Node{provider}, false, true
		}
		nodes := t.candidates(ref.To.Nodes, event)
		copied := ref.Relation == graph.Grants && t.Provider(t.RenamedCopies(nodes[0], pod), pod, phase) != nil
		return nodes, true, !copied && !withheld(nodes[0], ref, account)
	})
}

// Definer returns the CRD that a reference leads to: the ordinary one, if there is one.
func (t *Helm) Definer(ref graph.Ref) *graph.Node {
	return ref.To.Nodes[max(0, slices.IndexFunc(ref.To.Nodes, t.Ordinary))]
}

// candidates picks, from twins that are all late, those to repair: a hook
// of this event, else the ordinary ones, else a hook of another event.
func (t *Helm) candidates(twins []*graph.Node, event hooks.Event) []*graph.Node {
	var ordinary []*graph.Node
	seen := map[graph.Key]bool{}
	for _, n := range slices.Backward(twins) {
		if t.Hook(n).RunsAt(event) {
			return []*graph.Node{n}
		}
		if t.Ordinary(n) && !seen[n.Key] {
			ordinary, seen[n.Key] = append(ordinary, n), true
		}
	}
	if len(ordinary) > 0 {
		return ordinary
	}
	return twins[:1]
}

// usesOutside returns, for each account, when the hook pods that do not run at
// the event run as it.
func (t *Helm) usesOutside(event hooks.Event) map[*graph.Referent][]hooks.Event {
	uses := map[*graph.Referent][]hooks.Event{}
	for _, n := range t.Nodes {
		for _, pod := range n.Pods {
			if hook := t.Hook(n); !hook.RunsAt(event) {
				uses[pod.Account.To] = Union(uses[pod.Account.To], hook.Events)
			}
		}
	}
	return uses
}

// Union returns the known events of both lists, in the order of a release's life.
func Union(a, b []hooks.Event) []hooks.Event {
	return slices.DeleteFunc(hooks.Events(), func(e hooks.Event) bool { return !slices.Contains(a, e) && !slices.Contains(b, e) })
}

// StaleRefs returns a hook pod's references to ordinary objects that, before an
// upgrade or a rollback, are still those of the previous revision.
func (t *Helm) StaleRefs(pod *graph.Node) []graph.Ref {
	var stale []graph.Ref
	for _, ref := range pod.Refs {
		for _, event := range []hooks.Event{hooks.PreUpgrade, hooks.PreRollback} {
			if ref.Relation != graph.Uses || len(pod.Pods) == 0 || !t.Hook(pod).RunsAt(event) {
				continue
			}
			if provider := t.Provider(ref.To.Nodes, pod, Phase(event)); provider != nil && t.Ordinary(provider) {
				stale = append(stale, ref)
				break
			}
		}
	}
	return stale
}

// LateDatabases returns the databases of the release that a pre-install pod
// connects to before they exist.
func (t *Helm) LateDatabases(pod *graph.Node) []graph.Connection {
	if t.Outlives(pod) { // nobody waits for it, so it can wait for the database
		return nil
	}
	return slices.DeleteFunc(t.Connections(pod), func(c graph.Connection) bool {
		return t.Provider(c.Services, pod, Phase(hooks.PreInstall)) != nil || !t.IsDatabase(c.Services[0])
	})
}

// Waits returns the workloads that wait for a post-install hook, which --wait
// starts only once they are ready.
func (t *Helm) Waits() []Wait {
	early := func(n *graph.Node) bool { return t.Ordinary(n) || t.Hook(n).RunsAt(hooks.PreInstall) }
	return waits(t.Graph, t.Ordinary, early, func(n *graph.Node) bool { return t.Hook(n).RunsAt(hooks.PostInstall) && !early(n) })
}

// CatchesUp reports whether a late need does no harm: Helm does not wait for the hook, and its pods start
// once the ordinary objects have come. Only Kubernetes' own controllers are known to try again.
func (t *Helm) CatchesUp(need Need) bool {
	early := need.Phase == Phase(hooks.PreInstall) || need.Phase == Phase(hooks.PreUpgrade)
	if !early || !need.Pod.KeepsRunning() || need.Pod.IsCustom() || !t.Outlives(need.Pod) || !t.Ordinary(need.Node) || need.Node.Class() == graph.Foundations {
		return false
	}
	// A later hook may wait for it, as a migration does for a database that is a hook.
	last := t.lastAwaited(hooks.Event(need.Phase))
	return !need.Pod.LongRunning() || last == nil || t.compare(last, need.Pod) < 0
}

// lastAwaited returns the last hook of an event that Helm waits for, or nil.
func (t *Helm) lastAwaited(event hooks.Event) *graph.Node {
	if t.awaited == nil {
		t.awaited = map[hooks.Event]*graph.Node{}
		for _, n := range t.Nodes {
			for _, e := range t.Hook(n).Events {
				if n.Awaited() && (t.awaited[e] == nil || t.compare(n, t.awaited[e]) > 0) {
					t.awaited[e] = n
				}
			}
		}
	}
	return t.awaited[event]
}

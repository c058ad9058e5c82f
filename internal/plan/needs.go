package plan

import (
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
)

// A Need is something of the release that a hook pod needs at an event.
type Need struct {
	Pod   *graph.Node
	Event hooks.Event
	Ref   graph.Ref // the last step from the pod to it
	// Node is the object that meets the need or, if Late, the one that would.
	Node *graph.Node
	Late bool
}

// Needs lists what the hook pods of an event need, the earliest pod first. What
// a pod names itself is listed for each pod. What comes with that, such as an
// account's roles, is listed once, for the earliest: if it is in time for that
// one, it is for all.
func (t *Timeline) Needs(event hooks.Event) []Need {
	return t.needsOf(event, func(*graph.Node) bool { return true })
}

func (t *Timeline) needsOf(event hooks.Event, include func(pod *graph.Node) bool) []Need {
	w := walk{Timeline: t, event: event, lastUser: map[*graph.Target]*graph.Node{}}
	for _, pod := range t.HooksAt(event) {
		if len(pod.Pods) == 0 || !include(pod) {
			continue
		}
		w.pod = pod
		for _, ref := range pod.Refs {
			w.visit(ref, nil)
		}
	}
	return w.needs
}

// A walk follows the references of one event's pods.
type walk struct {
	*Timeline
	event    hooks.Event
	pod      *graph.Node
	lastUser map[*graph.Target]*graph.Node
	needs    []Need
	rivals   map[*graph.Target][]hooks.Event // see grantedToOthers
}

// visit follows a reference. account is the pod's, if the way led through it
// and it is there in time.
func (w *walk) visit(ref graph.Ref, account *graph.Target) {
	target := ref.To
	user := w.lastUser[target]
	if ref.Relation == graph.Follows || user == w.pod || user != nil && ref.From != w.pod {
		return
	}
	nodes, late := target.Nodes, false
	if provider := w.Provider(nodes, w.pod, w.event); provider != nil {
		nodes = []*graph.Node{provider}
	} else if len(nodes) > 0 {
		if nodes, late = w.candidates(nodes), true; ref.Relation == graph.Grants && w.grantedToOthers(nodes[0], ref, account) {
			return
		}
	}
	w.lastUser[target] = w.pod
	for _, n := range nodes {
		w.needs = append(w.needs, Need{w.pod, w.event, ref, n, late})
	}
	if user != nil {
		return
	}
	if target.Key.Type == graph.ServiceAccount && !late {
		account = target
	}
	for _, n := range nodes {
		for _, next := range n.Refs {
			w.visit(next, account)
		}
	}
	for _, next := range target.Refs {
		w.visit(next, account)
	}
}

// candidates picks, from namesakes that are all late, those to repair: a hook
// of this event, else the managed ones, else a hook of another event.
func (w *walk) candidates(namesakes []*graph.Node) []*graph.Node {
	var managed []*graph.Node
	seen := map[graph.Key]bool{}
	for _, n := range slices.Backward(namesakes) {
		if w.Hook(n).RunsAt(w.event) {
			return []*graph.Node{n}
		}
		if w.Managed(n) && !seen[n.Key] {
			managed, seen[n.Key] = append(managed, n), true
		}
	}
	if len(managed) > 0 {
		return managed
	}
	return namesakes[:1]
}

// grantedToOthers reports whether a binding is a hook of other events on
// purpose: it binds a group, or another hook pod runs as the account at those
// events. Bringing it to this event would give the pod rights that the chart withholds.
func (w *walk) grantedToOthers(binding *graph.Node, ref graph.Ref, account *graph.Target) bool {
	hook := w.Hook(binding)
	if hook.Managed() || hook.RunsAt(w.event) {
		return false
	}
	if ref.From.Get(ref.Field...).Get("kind").Text() == "Group" {
		return true
	}
	if w.rivals == nil {
		w.rivals = map[*graph.Target][]hooks.Event{}
		for _, n := range w.Nodes {
			for _, pod := range n.Pods {
				if other := w.Hook(n); !other.RunsAt(w.event) {
					w.rivals[pod.Account.To] = union(w.rivals[pod.Account.To], other.Events)
				}
			}
		}
	}
	return account != nil && hook.RunsAt(w.rivals[account]...)
}

// union returns the known events of both lists, in the order of a release's life.
func union(a, b []hooks.Event) []hooks.Event {
	return slices.DeleteFunc(hooks.Events(), func(e hooks.Event) bool { return !slices.Contains(a, e) && !slices.Contains(b, e) })
}

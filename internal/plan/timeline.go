package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// A Timeline tells when Helm creates and deletes each object of a release.
// The repairs and the rules both judge by it.
type Timeline struct {
	*graph.Graph
	entries []entry // by node index
}

type entry struct {
	hook hooks.Hook
	// carrier has the annotations that count: the object, or a List that is a hook.
	carrier *manifest.Object
}

// NewTimeline surveys the objects.
func NewTimeline(objects []*manifest.Object, options graph.Options) *Timeline {
	t := &Timeline{Graph: graph.New(objects, options)}
	t.entries = make([]entry, len(t.Nodes))
	for i, n := range t.Nodes {
		carrier := n.Object
		if n.List != nil {
			if _, isHook := n.List.Annotation(hooks.EventAnnotation); isHook {
				carrier = n.List
			}
		}
		t.entries[i] = entry{hooks.Parse(carrier.Annotation), carrier}
	}
	return t
}

// Hook returns what kind of hook the object is.
func (t *Timeline) Hook(n *graph.Node) hooks.Hook { return t.entries[n.Index].hook }

// Managed reports whether the object is an ordinary one.
func (t *Timeline) Managed(n *graph.Node) bool { return t.Hook(n).Managed() }

// HasManagedNamesake reports whether Helm manages an object of n's name.
func (t *Timeline) HasManagedNamesake(n *graph.Node) bool {
	return slices.ContainsFunc(t.Namesakes(n), t.Managed)
}

// HasHookNamesake reports whether a hook of n's name runs at one of the events.
func (t *Timeline) HasHookNamesake(n *graph.Node, events ...hooks.Event) bool {
	return slices.ContainsFunc(t.Namesakes(n), func(m *graph.Node) bool { return t.Hook(m).RunsAt(events...) })
}

// Outlives reports whether a hook's pods go on running after the event's hooks.
func (t *Timeline) Outlives(pod *graph.Node) bool {
	return !pod.Awaited() && !t.Hook(pod).Deletes(hooks.Succeeded)
}

// Kept reports whether Helm leaves the object behind at uninstall.
func Kept(n *graph.Node) bool {
	policy, _ := n.Annotation("helm.sh/resource-policy")
	return strings.EqualFold(strings.TrimSpace(policy), "keep")
}

// HooksAt returns the hooks of an event, in the order in which Helm runs them.
func (t *Timeline) HooksAt(event hooks.Event) []*graph.Node {
	var nodes []*graph.Node
	for _, n := range t.Nodes {
		if t.Hook(n).RunsAt(event) {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, t.compare)
	return nodes
}

func (t *Timeline) turn(n *graph.Node) hooks.Turn {
	e := t.entries[n.Index]
	return hooks.Turn{Weight: e.hook.Weight, Name: e.carrier.Name, Kind: e.carrier.Kind}
}

func (t *Timeline) compare(a, b *graph.Node) int {
	return cmp.Or(t.turn(a).Compare(t.turn(b)), cmp.Compare(a.Index, b.Index))
}

// precedes lists the events that must have happened before an event can.
var precedes = map[hooks.Event][]hooks.Event{
	hooks.PostInstall:  {hooks.PreInstall},
	hooks.Test:         {hooks.PreInstall, hooks.PostInstall},
	hooks.PreUpgrade:   {hooks.PreInstall, hooks.PostInstall},
	hooks.PostUpgrade:  {hooks.PreInstall, hooks.PostInstall, hooks.PreUpgrade},
	hooks.PreRollback:  {hooks.PreInstall, hooks.PostInstall, hooks.PreUpgrade, hooks.PostUpgrade},
	hooks.PostRollback: {hooks.PreInstall, hooks.PostInstall, hooks.PreUpgrade, hooks.PostUpgrade, hooks.PreRollback},
	hooks.PreDelete:    {hooks.PreInstall, hooks.PostInstall},
	hooks.PostDelete:   {hooks.PreInstall, hooks.PostInstall, hooks.PreDelete},
}

// Provider returns the one of some namesakes that exists when the hook user is
// created at the event, or nil if none does.
func (t *Timeline) Provider(namesakes []*graph.Node, user *graph.Node, event hooks.Event) *graph.Node {
	var managed, leftover *graph.Node
	for _, n := range namesakes {
		switch hook := t.Hook(n); {
		case hook.Managed():
			managed = n
		case hook.RunsAt(event) && t.compare(n, user) < 0:
			return n
		case hook.RunsAt(precedes[event]...) && !hook.Deletes(hooks.Succeeded):
			leftover = n
		}
	}
	switch {
	case managed == nil:
		return leftover
	case event == hooks.PreInstall, event == hooks.PostDelete && !Kept(managed):
		return nil // a leftover was taken over by the managed object, and went with it
	default:
		return managed
	}
}

package timeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Install is the phase in which Helm creates the ordinary objects. Its other
// phases have the names of its hook events.
const Install Phase = "install"

// Helm is Helm's timeline. Charts are written for Helm, so the timelines of
// other installers start from it.
type Helm struct {
	*graph.Graph
	// Previous is the revision that this one upgrades, or nil.
	Previous *Helm
	// HooksUnknown is set on a previous revision whose hooks may have been left out of its manifests.
	HooksUnknown bool

	entries  []entry // by node index
	hasHooks bool
	users    map[*graph.Node]*graph.Node // built on demand
	copies   map[graph.Key][]*graph.Node // likewise
	patched  map[graph.Key]bool          // likewise
	awaited  map[hooks.Event]*graph.Node // likewise
}

type entry struct {
	hook hooks.Hook
	// carrier has the annotations that count: the object, or a List that is a hook.
	carrier *manifest.Object
}

// NewHelm surveys the objects.
func NewHelm(objects []*manifest.Object, options graph.Options) *Helm {
	options.Timing = func(o *manifest.Object) string {
		hook := hooks.Parse(o.Annotation)
		return fmt.Sprint(hook.Weight, hook.Events)
	}
	return HelmOn(graph.New(objects, options))
}

// HelmOn reads the hook annotations of a graph's objects as they are now.
func HelmOn(g *graph.Graph) *Helm {
	t := &Helm{Graph: g, entries: make([]entry, len(g.Nodes))}
	for i, n := range g.Nodes {
		carrier := n.Object
		if n.List != nil {
			if _, isHook := n.List.Annotation(hooks.EventAnnotation); isHook {
				carrier = n.List
			}
		}
		t.entries[i] = entry{hooks.Parse(carrier.Annotation), carrier}
		t.hasHooks = t.hasHooks || !t.entries[i].hook.Ordinary()
	}
	return t
}

// Hook returns what kind of hook the object is.
func (t *Helm) Hook(n *graph.Node) hooks.Hook { return t.entries[n.Index].hook }

// Ordinary reports whether the object is no hook.
func (t *Helm) Ordinary(n *graph.Node) bool { return t.Hook(n).Ordinary() }

// OrdinaryNodes returns the objects that are no hooks.
func (t *Helm) OrdinaryNodes() []*graph.Node {
	return slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool { return !t.Ordinary(n) })
}

// Hookless reports whether every object is ordinary.
func (t *Helm) Hookless() bool { return !t.hasHooks }

// HasOrdinaryTwin reports whether an ordinary object has n's name.
func (t *Helm) HasOrdinaryTwin(n *graph.Node) bool {
	return slices.ContainsFunc(t.Twins(n), t.Ordinary)
}

// HasHookTwin reports whether a hook of n's name runs at one of the events.
func (t *Helm) HasHookTwin(n *graph.Node, events ...hooks.Event) bool {
	return slices.ContainsFunc(t.Twins(n), func(m *graph.Node) bool { return t.Hook(m).RunsAt(events...) })
}

// Outlives reports whether a hook's pods go on running after the event's hooks.
func (t *Helm) Outlives(pod *graph.Node) bool {
	return !pod.Awaited() && !t.Hook(pod).Deletes(hooks.Succeeded)
}

// Phases implements [Timeline].
func (t *Helm) Phases() []Phase {
	var phases []Phase
	for _, event := range hooks.Events() {
		if t.Previous != nil && (event == hooks.PreInstall || event == hooks.PostInstall) {
			continue
		}
		if phases = append(phases, Phase(event)); event == hooks.PreInstall {
			phases = append(phases, Install)
		}
	}
	return phases
}

// Steps implements [Timeline]. Ordinary objects come as they are written, which
// is the order that Helm 3 takes from a post-renderer.
func (t *Helm) Steps(phase Phase) []*graph.Node {
	if phase == Install {
		return t.OrdinaryNodes()
	}
	return t.HooksAt(hooks.Event(phase))
}

// HelmHook implements [Timeline].
func (t *Helm) HelmHook(n *graph.Node) hooks.Hook { return t.Hook(n) }

// Helm4 is the timeline of Helm 4, which sorts the ordinary objects by kind again.
type Helm4 struct{ *Helm }

// Steps implements [Timeline].
func (t Helm4) Steps(phase Phase) []*graph.Node {
	steps := t.Helm.Steps(phase)
	if phase == Install {
		slices.SortStableFunc(steps, CompareInHelm4)
	}
	return steps
}

// CompareInHelm4 orders ordinary objects as Helm 4 creates them: as Helm 3 does,
// but with webhook configurations ahead of the kinds that it does not know.
func CompareInHelm4(a, b *graph.Node) int {
	unknown := func(n *graph.Node) int {
		if n.IsWebhook() {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(hooks.KindRank(a.Kind), hooks.KindRank(b.Kind)), unknown(a)-unknown(b), cmp.Compare(a.Kind, b.Kind))
}

// HooksAt returns the hooks of an event, in the order in which Helm runs them.
func (t *Helm) HooksAt(event hooks.Event) []*graph.Node {
	var nodes []*graph.Node
	for _, n := range t.Nodes {
		if t.Hook(n).RunsAt(event) {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, t.compare)
	return nodes
}

// Turn returns what decides when a hook runs within its event.
func (t *Helm) Turn(n *graph.Node) hooks.Turn {
	e := t.entries[n.Index]
	return hooks.Turn{Weight: e.hook.Weight, Name: e.carrier.Name, Kind: e.carrier.Kind}
}

func (t *Helm) compare(a, b *graph.Node) int {
	return cmp.Or(t.Turn(a).Compare(t.Turn(b)), cmp.Compare(a.Index, b.Index))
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

// Provider returns the one of some twins that exists when the hook user is
// created in the phase, or nil if none does.
func (t *Helm) Provider(twins []*graph.Node, user *graph.Node, phase Phase) *graph.Node {
	event := hooks.Event(phase)
	var ordinary, leftover *graph.Node
	for _, n := range twins {
		switch hook := t.Hook(n); {
		case hook.Ordinary() && Preinstalled(n):
			return n
		case hook.Ordinary():
			ordinary = n
		case event == hooks.PreUpgrade && IsCopy(n) && t.HasOrdinaryTwin(n): // made only if that is absent
		case hook.RunsAt(event) && t.compare(n, user) < 0:
			return n
		case hook.RunsAt(precedes[event]...) && (!hook.Deletes(hooks.Succeeded) || n.Is(graph.CRD)): // Helm deletes no CRD hook
			leftover = n
		}
	}
	switch found := cmp.Or(ordinary, leftover); {
	case found == nil, event == hooks.PreUpgrade && t.isNew(found):
		return nil
	case ordinary == nil:
		return leftover
	case event == hooks.PreInstall, event == hooks.PostDelete && !Kept(ordinary) && !lingers(ordinary):
		return nil // a leftover was taken over by the ordinary object, and went with it
	case t.DeletingTwin(ordinary, phase) != nil:
		return nil
	default:
		return ordinary
	}
}

// lingers reports whether an object stays after its deletion, until someone removes its finalizers.
// A post-delete hook may be who does, and a copy would collide with it.
func lingers(n *graph.Node) bool { return len(n.Get("metadata", "finalizers").Items()) > 0 }

// sinceApply lists the events that can come between Helm's last apply of the
// ordinary objects and an event.
var sinceApply = map[hooks.Event][]hooks.Event{
	hooks.Test:        {hooks.PostInstall, hooks.PostUpgrade},
	hooks.PreUpgrade:  {hooks.PostInstall, hooks.PostUpgrade},
	hooks.PreRollback: {hooks.PostUpgrade},
	hooks.PreDelete:   {hooks.PostInstall, hooks.PostUpgrade},
	hooks.PostDelete:  {hooks.PostInstall, hooks.PostUpgrade, hooks.PreDelete},
}

// DeletingTwin returns a hook of an ordinary object's name whose deletion has
// taken that object with it by the time of the phase, or nil.
func (t *Helm) DeletingTwin(ordinary *graph.Node, phase Phase) *graph.Node {
	for _, n := range t.Twins(ordinary) {
		if hook := t.Hook(n); hook.Deletes(hooks.Succeeded) && hook.RunsAt(sinceApply[hooks.Event(phase)]...) && !n.Is(graph.CRD) {
			return n
		}
	}
	return nil
}

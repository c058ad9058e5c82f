package timeline

import (
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file knows what a chart that `hookorder patch` has changed does beyond what it renders.

// StandsInAnnotation is on each copy that such a chart makes, and on a hook's run that has a name of its own. It holds the original's name.
const StandsInAnnotation = "hookorder/stands-in-for"

// StandsInFor returns that name, or "".
func StandsInFor(n *graph.Node) string {
	name, _ := n.Annotation(StandsInAnnotation)
	return name
}

// Patched reports whether a real upgrade gives a hook copies of what it would lack. A rendering does not show
// them, since it cannot look at the cluster. It shows the hook's run at pre-install, which has its copies.
func (t *Helm) Patched(hook *graph.Node) bool {
	if t.patched == nil {
		t.patched = map[graph.Key]bool{}
		for _, n := range t.HooksAt(hooks.PreInstall) {
			t.patched[graph.Key{Type: n.Key.Type, Namespace: n.Key.Namespace, Name: StandsInFor(n)}] = StandsInFor(n) != ""
		}
	}
	return t.patched[graph.Key{Type: hook.Key.Type, Namespace: hook.Key.Namespace, Name: hook.DisplayName()}]
}

// StaleOriginals returns a pre-upgrade pod's references to the copies of an install's rendering, each as the reference to
// its original. An upgrade makes no copy of what exists, so the pod gets the previous revision's.
func (t *Helm) StaleOriginals(pod *graph.Node) []graph.Ref {
	var stale []graph.Ref
	for _, ref := range pod.Refs {
		if ref.Relation != graph.Uses || len(ref.To.Nodes) != 1 || !t.Hook(pod).RunsAt(hooks.PreUpgrade) {
			continue
		}
		key := ref.To.Key
		key.Name = StandsInFor(ref.To.Nodes[0])
		if originals := t.Find(key); key.Name != "" && slices.ContainsFunc(originals, t.Ordinary) {
			ref.To = &graph.Referent{Key: key, Nodes: originals}
			stale = append(stale, ref)
		}
	}
	return stale
}

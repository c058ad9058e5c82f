package plan

import (
	"math"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// StaleRefs returns a hook pod's references to managed objects that, before an
// upgrade or a rollback, are still those of the previous revision.
func (t *Timeline) StaleRefs(pod *graph.Node) []graph.Ref {
	var stale []graph.Ref
	for _, ref := range pod.Refs {
		for _, event := range []hooks.Event{hooks.PreUpgrade, hooks.PreRollback} {
			if ref.Relation != graph.Uses || len(pod.Pods) == 0 || !t.Hook(pod).RunsAt(event) {
				continue
			}
			if provider := t.Provider(ref.To.Nodes, pod, event); provider != nil && t.Managed(provider) {
				stale = append(stale, ref)
				break
			}
		}
	}
	return stale
}

// Renamable returns the managed Secret or ConfigMap that a renamed copy can
// replace in the reference, or nil.
func (t *Timeline) Renamable(ref graph.Ref) *graph.Node {
	if t.Outlives(ref.From) || leftAlone(ref.From) { // the copy would go while the pod still runs
		return nil
	}
	var found *graph.Node
	for _, n := range ref.To.Nodes {
		usable := t.Managed(n) && (n.Is(graph.Secret) || n.Is(graph.ConfigMap)) && !n.IsToken() && !leftAlone(n) && !t.InOwnNamespace(n)
		if usable && (found == nil || n.Key == ref.To.Key) {
			found = n
		}
	}
	return found
}

// renameConfig gives hook pods this revision's Secrets and ConfigMaps, as copies
// under other names. The live objects are never touched.
func (p *planner) renameConfig(deployers map[*manifest.Object]bool) {
	target := p.options.Target
	everyPod := p.options.Fixes.FreshConfig && (target == Helm4 || target == Annotate)
	if !everyPod && (target != Helm4 || len(deployers) == 0) {
		return
	}
	p.survey()
	var nodes []*graph.Node
	users := map[*graph.Node][]graph.Ref{}
	limit := math.MaxInt
	for _, pod := range p.Nodes {
		for _, ref := range p.StaleRefs(pod) {
			if n := p.Renamable(ref); n != nil && (everyPod || deployers[pod.Object]) {
				if users[n] == nil {
					nodes = append(nodes, n)
				}
				users[n], limit = append(users[n], ref), min(limit, p.Hook(pod).Weight)
			}
		}
	}
	names, weight := p.newNamer(), p.weigh(nodes).below(limit)
	for _, n := range nodes {
		name := manifest.Text(names.name(n.Key.Type, n.Name, "-hook"))
		hook := hooks.Hook{Weight: weight[n]}
		for _, ref := range users[n] {
			hook.Events = union(hook.Events, p.Hook(ref.From).Events)
			ref.From.Set(ref.Field, name)
			p.record("rewrite", ref.From.Object, ref, "uses "+n.Kind+"/"+name.Text())
		}
		c := p.copyOf(n, renamed, hook, users[n][0])
		c.Set(manifest.Path{"metadata", "name"}, name)
		p.add(c)
	}
}

package check

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var missingKey = Rule{
	Name:     "missing-key",
	Severity: Error,
	Summary:  "A pod requires a key that the release's own Secret or ConfigMap lacks.",
	Help:     "The kubelet does not start the pod. Add the key, correct its name, or mark the reference optional.",
	run: func(p *pass) {
		data, written := map[*graph.Node]map[string]string{}, sync.OnceValue(p.writtenByPods)
		has := func(n *graph.Node, key string) bool {
			if data[n] == nil {
				data[n] = n.Data()
			}
			_, ok := data[n][key]
			return ok || p.FilledIn(n) || written()(n, len(data[n]) == 0)
		}
		writers := sync.OnceValue(func() writers { return p.writers("patch", "update") })
		for _, pod := range p.originals() {
			reported := map[[2]string]bool{}
			for _, ref := range pod.Refs {
				if len(pod.Pods) == 0 || len(ref.To.Nodes) == 0 || !ref.Blocks() || ref.To.Key.Type != graph.Secret && ref.To.Key.Type != graph.ConfigMap {
					continue
				}
				for _, key := range ref.DataKeys() {
					sources, id := p.sourcesFor(pod, ref), [2]string{ref.To.Key.String(), key}
					if reported[id] || slices.ContainsFunc(sources, func(n *graph.Node) bool { return has(n, key) }) {
						continue
					}
					reported[id] = true
					severity, unless := Error, ""
					if writer := writers().before(pod, sources[0]); writer != nil {
						severity, unless = Warning, ", unless "+writer.String()+" adds it"
					} else if p.hooksMayBeHidden() { // one of them may add the key
						severity = Warning
					}
					p.report(Finding{
						Object: pod, Field: ref.Field, Severity: severity, Related: sources[0], Keys: []string{key},
						Message: fmt.Sprintf("needs the key %q of %s (%s), which has no such key: its pod cannot start%s.", key, sources[0], ref.Field, unless),
						Entry:   entry("needs a key that the release does not have, so its pod cannot start"+unless+".", fmt.Sprintf("%q of %s", key, sources[0]), ref.Field.String()),
						Cure:    adviseInChart("add the key, correct its name, or set optional: true on the reference"),
					})
				}
			}
		}
	},
}

// hooksMayBeHidden reports whether the release is what Helm 3 may have given a post-renderer.
func (p *pass) hooksMayBeHidden() bool {
	return p.options.Repaired && !p.can(installer.ShowsHooks) && p.Hookless()
}

// sourcesFor returns those of the objects of a name that a pod may find. Where it is not sure, that is all.
func (p *pass) sourcesFor(pod *graph.Node, ref graph.Ref) []*graph.Node {
	twins, hook := ref.To.Nodes, p.Hook(pod)
	if p.Previous != nil && hook.RunsAt(hooks.PreUpgrade) {
		return slices.Concat(twins, p.Previous.Find(ref.To.Key))
	} else if hook.RunsAt(hooks.PreInstall) {
		if provider := p.Provider(twins, pod, timeline.Phase(hooks.PreInstall)); provider != nil {
			return []*graph.Node{provider}
		}
	}
	return twins
}

// writtenByPods returns a test of whether a pod of the release may write an object. A role must
// allow that, and the object be an empty placeholder, or be named by that role or in a pod's settings.
func (p *pass) writtenByPods() func(n *graph.Node, empty bool) bool {
	writable, named := map[string]bool{}, map[string]bool{}
	for _, n := range p.Nodes {
		for _, rule := range n.Rules() {
			for _, resource := range []string{"secrets", "configmaps"} {
				if (graph.Right{Verb: "patch", Resource: resource}).GrantedBy(rule) || (graph.Right{Verb: "update", Resource: resource}).GrantedBy(rule) {
					writable[resource] = true
					for _, name := range rule.Get("resourceNames").Texts() {
						named[name] = true
					}
				}
			}
		}
		if role := n.Get("roleRef", "name").Text(); slices.Contains([]string{"cluster-admin", "admin", "edit"}, role) {
			writable["secrets"], writable["configmaps"] = true, true
		}
		for s := range n.Settings("initContainers", "containers") {
			for _, word := range graph.Words(s.Text) {
				named[word] = true
			}
		}
	}
	return func(n *graph.Node, empty bool) bool { return writable[n.Resource()] && (empty || named[n.Name]) }
}

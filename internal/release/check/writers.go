package check

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// writers are the workloads whose accounts may write Secrets or ConfigMaps, by resource.
// What their programs do with that right is in their images, where no rule can look.
type writers map[string][]*graph.Node

// writers finds those that may do one of the verbs. So may one whose roles are not all in the release.
func (p *pass) writers(verbs ...string) writers {
	found := writers{}
	known := map[*graph.Referent]bool{}
	for _, resource := range []string{"secrets", "configmaps"} {
		var rights []graph.Right
		for _, verb := range verbs {
			rights = append(rights, graph.Right{Verb: verb, Resource: resource})
		}
		audit := graph.NewAudit(rights...)
		audit.AnyName = true
		mayWrite := func(pod graph.Pod) bool {
			account := pod.Account.To
			outside := len(account.Nodes) == 0 && !account.Key.BuiltIn()
			return outside || !rolesKnown(account, known) || audit.Held(account).Sign() != 0
		}
		for _, n := range p.Nodes {
			if slices.ContainsFunc(n.Pods, mayWrite) {
				found[resource] = append(found[resource], n)
			}
		}
	}
	return found
}

// before returns a workload that could write an object while a pod waits for it, or nil.
// That may be the pod itself, from an init container.
func (w writers) before(waiting, object *graph.Node) *graph.Node {
	for _, writer := range w[object.Resource()] {
		if writer != waiting || hasInitContainers(waiting) {
			return writer
		}
	}
	return nil
}

func hasInitContainers(n *graph.Node) bool {
	for range n.Settings("initContainers") {
		return true
	}
	return false
}

package graph

import (
	"iter"
	"maps"

	"github.com/hookorder/hookorder/internal/manifest"
)

var rulesField = manifest.Path{"rules", "[]"}

// A Right is a verb on a resource of an API group. In a role, each may be "*".
type Right struct{ Verb, Group, Resource string }

// Rights are what rules allow.
type Rights map[Right]bool

// Rules yields the rules of a role.
func (n *Node) Rules() iter.Seq2[manifest.Path, manifest.Value] { return n.Get().Find(rulesField) }

// Add adds what a rule allows, whatever its resourceNames.
func (r Rights) Add(rule manifest.Value) {
	verbs, resources := rule.Get("verbs").Texts(), rule.Get("resources").Texts()
	for _, group := range rule.Get("apiGroups").Texts() {
		for _, resource := range resources {
			for _, verb := range verbs {
				r[Right{verb, group, resource}] = true
			}
		}
	}
}

// Allow reports whether the rights include the verb on the resource, or on its
// subresource if there is one. As in Kubernetes, "*/finalizers" is a wildcard
// and "viewers/*" is not.
func (r Rights) Allow(want Right, subresource string) bool {
	resources := []string{"*", want.Resource}
	if subresource != "" {
		resources = []string{"*", want.Resource + "/" + subresource, "*/" + subresource}
	}
	for _, resource := range resources {
		for _, group := range []string{want.Group, "*"} {
			if r[Right{want.Verb, group, resource}] || r[Right{"*", group, resource}] {
				return true
			}
		}
	}
	return false
}

// builtInRights are the rights of built-in ClusterRoles, as far as rules ask about them.
var builtInRights = map[string]Right{
	"cluster-admin": {"*", "*", "*"},
	"admin":         {"*", "apps", "deployments"},
	"edit":          {"*", "apps", "deployments"},
}

// A Ledger sums the rights that come with targets, each target once.
type Ledger map[*Target]Rights

// Rights returns what an account, a binding or a role may do to every object
// of a resource.
func (l Ledger) Rights(t *Target) Rights {
	if sum, ok := l[t]; ok {
		return sum
	}
	sum := Rights{}
	l[t] = sum // before the descent, since aggregation may be circular
	if right, ok := builtInRights[t.Key.Name]; ok && t.Key.Type == ClusterRole {
		sum[right] = true
	}
	for _, n := range t.Nodes {
		for _, rule := range n.Rules() {
			if len(rule.Get("resourceNames").Items()) == 0 {
				sum.Add(rule)
			}
		}
	}
	for ref := range t.Onward() {
		if ref.Relation != Follows {
			maps.Copy(sum, l.Rights(ref.To))
		}
	}
	return sum
}

// Onward yields the references of the target and of its objects.
func (t *Target) Onward() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for _, n := range t.Nodes {
			for _, ref := range n.Refs {
				if !yield(ref) {
					return
				}
			}
		}
		for _, ref := range t.Refs {
			if !yield(ref) {
				return
			}
		}
	}
}

package graph

import (
	"iter"
	"maps"
	"slices"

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

// AccountRights are all the rights of one account, in parts. Accounts may share
// a part, so none is to be changed.
type AccountRights []*Rights

// Allow reports whether any part does.
func (s AccountRights) Allow(want Right, subresource string) bool {
	return slices.ContainsFunc(s, func(r *Rights) bool { return r.Allow(want, subresource) })
}

// A RightsCache adds up the rights that come with each referent, once.
type RightsCache map[*Referent]*Rights

// Rights returns what an account may do to every object of a resource. The
// rights of its groups stay parts of their own, since all accounts share them.
func (l RightsCache) Rights(account *Referent) AccountRights {
	var sum AccountRights
	for _, bindings := range account.Refs {
		sum = append(sum, l.merged(bindings.To))
	}
	return sum
}

// merged returns the rights of a role, a binding or a set of either.
func (l RightsCache) merged(t *Referent) *Rights {
	if known, ok := l[t]; ok {
		return known
	}
	own := Rights{}
	l[t] = &own // before the descent, since aggregation may be circular
	if right, ok := builtInRights[t.Key.Name]; ok && t.Key.Type == ClusterRole {
		own[right] = true
	}
	for _, n := range t.Nodes {
		for _, rule := range n.Rules() {
			if len(rule.Get("resourceNames").Items()) == 0 {
				own.Add(rule)
			}
		}
	}
	sources := map[*Referent]bool{}
	for ref := range t.Onward() {
		if ref.Relation != Follows && len(*l.merged(ref.To)) > 0 {
			sources[ref.To] = true
		}
	}
	for source := range sources {
		if len(own) == 0 && len(sources) == 1 { // as for every binding: no need for a copy
			l[t] = l[source]
		} else {
			maps.Copy(own, *l[source])
		}
	}
	return l[t]
}

// Onward yields the references of the referent and of its objects.
func (t *Referent) Onward() iter.Seq[Ref] {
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

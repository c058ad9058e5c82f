package graph

import (
	"iter"
	"math/big"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

var rulesField = manifest.Path{"rules", "[]"}

// A Right is a verb on a resource of an API group, or on one of its
// subresources, written "viewers/finalizers". In a rule, each part may be "*".
type Right struct{ Verb, Group, Resource string }

// Rules yields the rules of a role.
func (n *Node) Rules() iter.Seq2[manifest.Path, manifest.Value] { return n.Get().Find(rulesField) }

// RightsIn yields what a rule lists, whatever its resourceNames.
func RightsIn(rule manifest.Value) iter.Seq[Right] {
	return func(yield func(Right) bool) {
		verbs, resources := rule.Get("verbs").Texts(), rule.Get("resources").Texts()
		for _, group := range rule.Get("apiGroups").Texts() {
			for _, resource := range resources {
				for _, verb := range verbs {
					if !yield(Right{verb, group, resource}) {
						return
					}
				}
			}
		}
	}
}

// spellings returns the ways in which a rule can grant the right. As in
// Kubernetes, "*/finalizers" is a wildcard and "viewers/*" is not.
func (r Right) spellings() []Right {
	resources := []string{r.Resource, "*"}
	if _, subresource, ok := strings.Cut(r.Resource, "/"); ok {
		resources = append(resources, "*/"+subresource)
	}
	var all []Right
	for _, resource := range resources {
		all = append(all, Right{r.Verb, r.Group, resource}, Right{"*", r.Group, resource}, Right{r.Verb, "*", resource}, Right{"*", "*", resource})
	}
	return all
}

// GrantedBy reports whether a rule grants the right, whatever its resourceNames.
func (r Right) GrantedBy(rule manifest.Value) bool {
	spellings := r.spellings()
	for listed := range RightsIn(rule) {
		if slices.Contains(spellings, listed) {
			return true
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

// An Audit tells which of a fixed list of rights each account has. It keeps one
// bit for each right, so roles that many accounts share cost little to add up.
type Audit struct {
	// AnyName also counts the rules that grant a right only for some resourceNames.
	AnyName bool

	bySpelling map[Right][]int
	masks      map[Right]*big.Int // of the spellings that rules have used
	held       map[*Referent]*big.Int
}

// NewAudit prepares an audit of the rights.
func NewAudit(rights ...Right) *Audit {
	a := &Audit{bySpelling: map[Right][]int{}, masks: map[Right]*big.Int{}, held: map[*Referent]*big.Int{}}
	for i, right := range rights {
		for _, spelling := range right.spellings() {
			a.bySpelling[spelling] = append(a.bySpelling[spelling], i)
		}
	}
	return a
}

// noRights is shared, like every answer of an audit.
var noRights = new(big.Int)

// Held returns the rights that come with an account, a binding or a role: bit i
// stands for the audit's right i. The result is not to be changed.
func (a *Audit) Held(t *Referent) *big.Int {
	if held, known := a.held[t]; known {
		return held
	}
	held, owned := noRights, false
	a.held[t] = held // before the descent, since aggregation may be circular
	add := func(more *big.Int) {
		switch {
		case more.Sign() == 0:
		case held == noRights: // as for every binding: no need for a copy
			held = more
		case owned:
			held.Or(held, more)
		default:
			held, owned = new(big.Int).Or(held, more), true
		}
	}
	if right, ok := builtInRights[t.Key.Name]; ok && t.Key.Type == ClusterRole {
		add(a.mask(right))
	}
	for _, n := range t.Nodes {
		for _, rule := range n.Rules() {
			if a.AnyName || len(rule.Get("resourceNames").Items()) == 0 {
				for right := range RightsIn(rule) {
					add(a.mask(right))
				}
			}
		}
	}
	for ref := range t.Onward() {
		if ref.Relation != Follows {
			add(a.Held(ref.To))
		}
	}
	a.held[t] = held
	return held
}

// mask returns the audited rights that an entry of a rule grants.
func (a *Audit) mask(listed Right) *big.Int {
	bits := a.bySpelling[listed]
	if len(bits) == 0 {
		return noRights
	}
	if a.masks[listed] == nil {
		mask := new(big.Int)
		for _, i := range slices.Backward(bits) {
			mask.SetBit(mask, i, 1)
		}
		a.masks[listed] = mask
	}
	return a.masks[listed]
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

// HeldBy returns the accounts of the chosen workloads, and the objects that come with them.
func (g *Graph) HeldBy(chosen func(*Node) bool) map[*Node]bool {
	held, seen := map[*Node]bool{}, map[*Referent]bool{}
	var visit func(*Referent)
	visit = func(t *Referent) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, n := range t.Nodes {
			held[n] = true
		}
		for ref := range t.Onward() {
			if ref.Relation != Follows {
				visit(ref.To)
			}
		}
	}
	for _, n := range g.Nodes {
		for _, pod := range n.Pods {
			if chosen(n) {
				visit(pod.Account.To)
			}
		}
	}
	return held
}

package graph

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A label indexes ClusterRoles: by key and value, by key alone, or, if zero, all of them.
type label struct {
	key, value string
	exact      bool
}

func (g *Graph) linkAggregation(role *Node) {
	for path, written := range role.Get().Find(manifest.Path{"aggregationRule", "clusterRoleSelectors", "[]"}) {
		selector, err := Selector(written)
		if err != nil { // the API server refuses the role
			continue
		}
		id := selector.String()
		if g.selected[id] == nil {
			set := g.newReferent()
			for _, n := range g.candidates(selector) {
				if selector.Matches(labels.Set(n.Get("metadata", "labels").TextMap())) {
					set.Refs = append(set.Refs, Ref{Relation: Aggregates, From: role, Field: path, To: g.referent(n.Key)})
				}
			}
			g.selected[id] = set
		}
		role.Refs = append(role.Refs, Ref{Relation: Aggregates, From: role, Field: path, To: g.selected[id]})
	}
}

// builtInAggregates lists, for each ClusterRole that people are given, the names
// under which parts join it: admin holds edit, and edit holds view.
var builtInAggregates = map[string][]string{"admin": {"admin", "edit", "view"}, "edit": {"edit", "view"}, "view": {"view"}}

// builtInParts returns references to the release's parts of a built-in ClusterRole.
func (g *Graph) builtInParts(name string) []Ref {
	var refs []Ref
	for _, whole := range builtInAggregates[name] {
		key := "rbac.authorization.k8s.io/aggregate-to-" + whole
		for _, part := range g.candidates(labels.Set{key: "true"}.AsSelectorPreValidated()) {
			if part.Get("metadata", "labels", key).Text() == "true" {
				refs = append(refs, Ref{Relation: Aggregates, From: part, Field: manifest.Path{"metadata", "labels", key}, To: g.referent(part.Key)})
			}
		}
	}
	return refs
}

// Aggregated returns the ClusterRoles whose rules are part of another's: one of
// the release, or, going by the usual labels, one of the cluster.
func (g *Graph) Aggregated() map[*Node]bool {
	parts := map[*Node]bool{}
	for _, set := range g.selected {
		for _, ref := range set.Refs {
			for _, n := range ref.To.Nodes {
				parts[n] = true
			}
		}
	}
	for _, n := range g.Nodes {
		for key := range n.Get("metadata", "labels").Entries() {
			parts[n] = parts[n] || n.Is(ClusterRole) && strings.Contains(key, "aggregate-to-")
		}
	}
	return parts
}

// Selector reads a label selector.
func Selector(v manifest.Value) (labels.Selector, error) {
	selector := metav1.LabelSelector{MatchLabels: v.Get("matchLabels").TextMap()}
	for _, e := range v.Get("matchExpressions").Items() {
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: e.Get("key").Text(), Operator: metav1.LabelSelectorOperator(e.Get("operator").Text()), Values: e.Get("values").Texts(),
		})
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// candidates returns the fewest ClusterRoles that one requirement narrows a selector to.
func (g *Graph) candidates(selector labels.Selector) []*Node {
	if g.labelled == nil {
		g.indexLabels()
	}
	fewest := g.labelled[label{}]
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		var roles []*Node
		switch values := r.ValuesUnsorted(); r.Operator() {
		case selection.Equals:
			roles = g.labelled[label{r.Key(), values[0], true}]
		case selection.In:
			for _, value := range values {
				roles = append(roles, g.labelled[label{r.Key(), value, true}]...)
			}
		case selection.Exists:
			roles = g.labelled[label{key: r.Key()}]
		default:
			continue
		}
		if len(roles) < len(fewest) {
			fewest = roles
		}
	}
	return fewest
}

func (g *Graph) indexLabels() {
	g.labelled = map[label][]*Node{}
	for _, n := range g.Nodes {
		if !n.Is(ClusterRole) {
			continue
		}
		entries := []label{{}}
		for key, value := range n.Get("metadata", "labels").Entries() {
			entries = append(entries, label{key: key}, label{key, value.Text(), true})
		}
		for _, l := range entries {
			g.labelled[l] = append(g.labelled[l], n)
		}
	}
}

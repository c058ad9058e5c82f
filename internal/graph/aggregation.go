package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/manifest"
)

// A requirement is one condition of a label selector. Selectors are matched
// here because apimachinery would slow every start; a test holds the two equal.
type requirement struct {
	key, operator string
	values        []string
}

// A label indexes ClusterRoles: by key and value, by key alone, or, if zero, all of them.
type label struct {
	key, value string
	exact      bool
}

func (g *Graph) linkAggregation(role *Node) {
	for path, selector := range role.Get().Find(manifest.Path{"aggregationRule", "clusterRoleSelectors", "[]"}) {
		requirements := parseSelector(selector)
		id := fmt.Sprintf("%q", requirements)
		if g.selected[id] == nil {
			set := g.newTarget()
			for _, n := range g.candidates(requirements) {
				if matches(requirements, n.Get("metadata", "labels")) {
					set.Refs = append(set.Refs, Ref{Relation: Aggregates, From: role, Field: path, To: g.target(n.Key)})
				}
			}
			g.selected[id] = set
		}
		role.Refs = append(role.Refs, Ref{Relation: Aggregates, From: role, Field: path, To: g.selected[id]})
	}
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

func parseSelector(selector manifest.Value) []requirement {
	var requirements []requirement
	for key, value := range selector.Get("matchLabels").Entries() {
		requirements = append(requirements, requirement{key, "In", []string{value.Text()}})
	}
	for _, e := range selector.Get("matchExpressions").Items() {
		requirements = append(requirements, requirement{e.Get("key").Text(), e.Get("operator").Text(), e.Get("values").Texts()})
	}
	return requirements
}

func matches(requirements []requirement, labels manifest.Value) bool {
	for _, r := range requirements {
		value := labels.Get(r.key)
		holds := value.Exists()
		if r.operator == "In" || r.operator == "NotIn" {
			holds = holds && slices.Contains(r.values, value.Text())
		}
		if holds != (r.operator == "In" || r.operator == "Exists") {
			return false
		}
	}
	return true
}

// candidates returns the fewest ClusterRoles that one requirement narrows a selector to.
func (g *Graph) candidates(requirements []requirement) []*Node {
	if g.labelled == nil {
		g.indexLabels()
	}
	fewest := g.labelled[label{}]
	for _, r := range requirements {
		var roles []*Node
		switch {
		case r.operator == "In" && len(r.values) == 1:
			roles = g.labelled[label{r.key, r.values[0], true}]
		case r.operator == "In":
			for _, value := range r.values {
				roles = append(roles, g.labelled[label{r.key, value, true}]...)
			}
		case r.operator == "Exists":
			roles = g.labelled[label{key: r.key}]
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
		labels := []label{{}}
		for key, value := range n.Get("metadata", "labels").Entries() {
			labels = append(labels, label{key: key}, label{key, value.Text(), true})
		}
		for _, l := range labels {
			g.labelled[l] = append(g.labelled[l], n)
		}
	}
}

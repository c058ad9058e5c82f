package graph

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

var kindField = manifest.Path{"kind"}

// linkDefinitions ties each custom resource to its CRD, if the release has that.
// A CRD's name ends in its group, so only those of a group in use are read.
func (g *Graph) linkDefinitions() {
	inUse := map[string]bool{}
	for _, n := range g.Nodes {
		inUse[n.Group] = true
	}
	definitions := map[Type]string{}
	for _, n := range g.Nodes {
		if _, group, named := strings.Cut(n.Name, "."); named && n.Is(CRD) && inUse[group] {
			definitions[Type{group, n.BodyEntry("spec", "names").Get("kind").Text()}] = n.Name
		}
	}
	for _, n := range g.Nodes {
		if name, ok := definitions[n.Key.Type]; ok {
			g.link(n, Requires, kindField, CRD, name)
		}
	}
}

// Definition returns the reference from a custom resource to its CRD, if the release has that.
func (n *Node) Definition() (Ref, bool) {
	for _, ref := range n.Refs {
		if ref.Relation == Requires && ref.To.Key.Type == CRD {
			return ref, true
		}
	}
	return Ref{}, false
}

// Resource returns the plural by which rules name the object's kind. Without its CRD, that is a guess.
func (n *Node) Resource() string {
	if ref, defined := n.Definition(); defined {
		plural, _, _ := strings.Cut(ref.To.Key.Name, ".")
		return plural
	}
	plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: n.Kind})
	return plural.Resource
}

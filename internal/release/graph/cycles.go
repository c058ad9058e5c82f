package graph

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// An Edge says that one object cannot do without another, and where.
type Edge struct {
	From, To *Node
	Field    manifest.Path
}

// Cycles returns the edges of each set of objects that depend on each other, in the order
// of their names. Rights do not count: an account is created without them.
func (g *Graph) Cycles() [][]Edge {
	var edges []Edge
	next := make([][]int, len(g.Nodes))
	for _, n := range g.Nodes {
		for _, ref := range n.Refs {
			if ref.Optional || ref.Relation == Grants || ref.Relation == Aggregates {
				continue
			}
			targets := ref.To.Nodes
			for _, maker := range ref.To.Refs {
				if maker.Relation == Makes {
					targets = append(slices.Clip(targets), maker.From)
				}
			}
			for _, to := range targets {
				edges, next[n.Index] = append(edges, Edge{n, to, ref.Field}), append(next[n.Index], to.Index)
			}
		}
	}
	component := components(next)
	edges = slices.DeleteFunc(edges, func(e Edge) bool { return component[e.From.Index] != component[e.To.Index] })
	slices.SortStableFunc(edges, func(a, b Edge) int {
		return cmp.Or(cmp.Compare(a.From.String(), b.From.String()), cmp.Compare(a.To.String(), b.To.String()))
	})
	var cycles [][]Edge
	place := map[int]int{}
	for _, e := range slices.CompactFunc(edges, func(a, b Edge) bool { return a.From == b.From && a.To == b.To }) {
		at, seen := place[component[e.From.Index]]
		if !seen {
			at, cycles = len(cycles), append(cycles, nil)
			place[component[e.From.Index]] = at
		}
		cycles[at] = append(cycles[at], e)
	}
	return cycles
}

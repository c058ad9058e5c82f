package graph

import (
	"container/heap"
	"slices"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Sorted returns the objects that the graph was built from, in install order:
// by type, ties as they came, and each after what it refers to. A List takes
// the place of its last type. Where references form a cycle, types decide.
// Sorting the result again changes nothing.
func (g *Graph) Sorted() []*manifest.Object {
	documents := len(g.Documents)
	needs := g.dependencies()
	component := components(needs)
	waiting, users := make([]int, len(needs)), make([][]int, len(needs))
	for v, list := range needs {
		for _, dependency := range list {
			// Every cycle passes through a document, so cutting there is enough.
			if v >= documents || component[v] != component[dependency] {
				waiting[v]++
				users[dependency] = append(users[dependency], v)
			}
		}
	}

	ready := &queue{ranks: make([]int, len(needs))} // referents rank 0: they pass as soon as they can
	for v, o := range g.Documents {
		ready.ranks[v] = g.documentRank(o)
	}
	for v := range needs {
		if waiting[v] == 0 {
			ready.vertices = append(ready.vertices, v)
		}
	}
	heap.Init(ready)
	sorted := make([]*manifest.Object, 0, documents)
	for ready.Len() > 0 {
		v := ready.vertices[0]
		heap.Pop(ready)
		if v < documents {
			sorted = append(sorted, g.Documents[v])
		}
		for _, user := range users[v] {
			if waiting[user]--; waiting[user] == 0 {
				heap.Push(ready, user)
			}
		}
	}
	return sorted
}

func (g *Graph) documentRank(o *manifest.Object) int {
	if !o.IsList() || len(o.Items) == 0 {
		return g.rank(Type{o.Group, o.Kind})
	}
	rank := 0
	for _, item := range o.Items {
		rank = max(rank, g.documentRank(item))
	}
	return rank
}

// dependencies lists what each vertex waits for. The documents come first,
// then the referents.
func (g *Graph) dependencies() [][]int {
	documents := len(g.Documents)
	needs := make([][]int, documents+len(g.all))
	follow := func(v int, refs []Ref) {
		for _, ref := range refs {
			if ref.Relation != Aggregates && ref.Relation != Makes { // a controller does that, in any order
				needs[v] = append(needs[v], documents+ref.To.id)
			}
		}
	}
	for _, n := range g.Nodes {
		follow(g.owners[n.Index], n.Refs)
	}
	for _, t := range g.all {
		v := documents + t.id
		follow(v, t.Refs)
		for _, n := range t.Nodes {
			needs[v] = append(needs[v], g.owners[n.Index])
		}
	}
	return needs
}

// components numbers the strongly connected components, by Tarjan's algorithm.
func components(edges [][]int) []int {
	component, low := make([]int, len(edges)), make([]int, len(edges))
	var stack []int
	visited := 0
	var visit func(v int)
	visit = func(v int) {
		visited++
		number, height := visited, len(stack)
		low[v], stack = number, append(stack, v)
		for _, w := range edges[v] {
			if low[w] == 0 {
				visit(w)
			}
			if component[w] == 0 {
				low[v] = min(low[v], low[w])
			}
		}
		if low[v] == number {
			for _, w := range stack[height:] {
				component[w] = number
			}
			stack = stack[:height]
		}
	}
	for v := range edges {
		if low[v] == 0 {
			visit(v)
		}
	}
	return component
}

// A queue is a heap of vertices, by rank and then by number.
type queue struct{ vertices, ranks []int }

func (q *queue) Len() int      { return len(q.vertices) }
func (q *queue) Swap(i, j int) { q.vertices[i], q.vertices[j] = q.vertices[j], q.vertices[i] }
func (q *queue) Push(v any)    { q.vertices = append(q.vertices, v.(int)) }

func (q *queue) Less(i, j int) bool {
	a, b := q.vertices[i], q.vertices[j]
	return q.ranks[a] < q.ranks[b] || q.ranks[a] == q.ranks[b] && a < b
}

func (q *queue) Pop() any {
	q.vertices = q.vertices[:len(q.vertices)-1]
	return nil
}

// ByClass returns the objects in an order in which each follows what it requires.
func ByClass(nodes []*Node) []*Node {
	var classes [Rest + 1][]*Node
	for _, n := range nodes {
		class := n.Class()
		if n.IsToken() {
			class = Rest
		}
		classes[class] = append(classes[class], n)
	}
	return slices.Concat(classes[:]...)
}

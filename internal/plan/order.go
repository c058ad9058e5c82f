package plan

import (
	"math"
	"slices"

	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// order puts the documents in install order.
func (p *planner) order() { *p.objects = p.noteMoves(*p.objects, p.Sorted()) }

// orderItems puts the items of every wrapper among the objects in install order.
func (p *planner) orderItems(objects []*manifest.Object, options graph.Options) {
	for _, wrapper := range objects {
		if len(wrapper.Items) == 0 || skipped(wrapper) {
			continue
		}
		within := options
		if !wrapper.IsList() {
			within = options.Elsewhere()
		}
		p.orderItems(wrapper.Items, within)
		switch sorted := graph.New(wrapper.Items, within).Sorted(); {
		case slices.Equal(sorted, wrapper.Items):
		case wrapper.ItemsShareAnchors():
			p.warn("%s: its items share YAML anchors, so they keep their order", wrapper)
		default:
			wrapper.Items = p.noteMoves(wrapper.Items, sorted)
		}
	}
}

// noteMoves records the objects that have overtaken another, and returns sorted.
func (p *planner) noteMoves(was, sorted []*manifest.Object) []*manifest.Object {
	place := make(map[*manifest.Object]int, len(was))
	for i, o := range was {
		place[o] = i
	}
	first, earliest := len(p.Changes), math.MaxInt
	for _, o := range slices.Backward(sorted) {
		if place[o] > earliest {
			p.record("move", o, graph.Ref{}, "ahead of "+was[earliest].String())
		}
		earliest = min(earliest, place[o])
	}
	slices.Reverse(p.Changes[first:])
	return sorted
}

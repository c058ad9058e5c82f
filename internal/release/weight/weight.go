// Package weight chooses the weights of objects that become hooks.
package weight

import (
	"math"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// Step is the distance between the weights of two classes.
const Step = 10

// Base is an object's weight ahead of a pod of weight 0: from -50 for
// prerequisites to -10 for the last of roles, bindings and accounts.
func Base(order graph.Options, n *graph.Node) int {
	if n.IsToken() || n.Class() == graph.Rest {
		return -Step / 2
	}
	return OfType(order, n.Key.Type)
}

// OfType is the base weight of a type that has a class of its own.
func OfType(order graph.Options, t graph.Type) int { return (order.Place(t) - int(graph.Rest)) * Step }

// Weights are the weights of objects that become hooks together.
type Weights map[*graph.Node]int

// A Scale weighs objects that become hooks together.
type Scale struct {
	Order graph.Options
	// PartsFirst puts an aggregated ClusterRole after its parts. Helm deletes hooks
	// from the heaviest down. If a part went first, the controller would apply the
	// aggregated role's rules, and so create it again.
	PartsFirst bool
}

// Weigh gives each object its base weight, or more if it depends on another of them.
func (s Scale) Weigh(nodes []*graph.Node) Weights {
	w := weighing{s, make(Weights, len(nodes)), make(map[*graph.Node]bool, len(nodes)), map[*graph.Referent]int{}}
	for _, n := range nodes {
		w.pending[n] = true
	}
	for _, n := range nodes {
		w.weigh(n)
	}
	return w.weights
}

// anyWeight is the floor of an object that has nothing to come after.
const anyWeight = math.MinInt

// A weighing goes depth first. Whatever it has started counts as done, which ends a cycle.
type weighing struct {
	Scale
	weights   Weights
	pending   map[*graph.Node]bool
	partFloor map[*graph.Referent]int // for each set of an aggregated role's parts
}

func (w weighing) weigh(n *graph.Node) {
	if w.pending[n] {
		w.pending[n] = false
		w.weights[n] = max(Base(w.Order, n), w.floor(n.Refs))
	}
}

// floor returns the least weight that comes after what the references lead to.
func (w weighing) floor(refs []graph.Ref) int {
	floor := anyWeight
	for _, ref := range refs {
		for _, dependency := range ref.To.Nodes {
			w.weigh(dependency)
			if weight, ok := w.weights[dependency]; ok {
				floor = max(floor, weight+1)
			}
		}
		if w.PartsFirst && ref.Relation == graph.Aggregates && len(ref.To.Refs) > 0 {
			floor = max(floor, w.floorOfParts(ref.To))
		}
	}
	return floor
}

func (w weighing) floorOfParts(set *graph.Referent) int {
	if _, started := w.partFloor[set]; !started {
		w.partFloor[set] = anyWeight
		w.partFloor[set] = w.floor(set.Refs)
	}
	return w.partFloor[set]
}

// Bounds returns the least and the greatest weight.
func (w Weights) Bounds() (low, high int) {
	low, high = math.MaxInt, math.MinInt
	for _, weight := range w {
		low, high = min(low, weight), max(high, weight)
	}
	return low, high
}

// Below shifts the weights together, if need be, so that all are under the limit.
func (w Weights) Below(limit int) Weights {
	if _, high := w.Bounds(); high >= limit {
		w.shift(Add(limit, -max(high+1, 0)))
	}
	return w
}

// Above shifts the weights together, if need be, so that all are over the limit.
func (w Weights) Above(limit int) Weights {
	if low, _ := w.Bounds(); low <= limit {
		w.shift(Add(limit, Step-low))
	}
	return w
}

func (w Weights) shift(by int) {
	for n := range w {
		w[n] = Add(w[n], by)
	}
}

// Add adds without wrapping around.
func Add(a, b int) int {
	if b < 0 {
		return max(a, math.MinInt-b) + b
	}
	return min(a, math.MaxInt-b) + b
}

// Heaviest returns the greatest weight among the hooks of the events.
func Heaviest(t *timeline.Helm, events ...hooks.Event) int {
	heaviest := math.MinInt
	for _, n := range t.Nodes {
		if hook := t.Hook(n); hook.RunsAt(events...) {
			heaviest = max(heaviest, hook.Weight)
		}
	}
	return heaviest
}

// Deadline returns the weight that the objects must stay under to meet the needs.
func Deadline(t *timeline.Helm, needs []timeline.Need) int {
	limit := math.MaxInt
	for _, need := range needs {
		limit = min(limit, t.Hook(need.Pod).Weight)
		if user := t.Hook(need.Ref.From); need.Ref.Relation == graph.Requires && user.RunsAt(hooks.Event(need.Phase)) {
			limit = min(limit, user.Weight)
		}
	}
	return limit
}

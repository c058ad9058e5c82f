package plan

import (
	"math"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// step is the distance between the weights of two classes.
const step = 10

// baseWeight is an object's weight ahead of a pod of weight 0: from -50 for
// prerequisites to -10 for the last of roles, bindings and accounts.
func (p *planner) baseWeight(n *graph.Node) int {
	if n.IsToken() || n.Class() == graph.Rest {
		return -step / 2
	}
	return p.classWeight(n.Key.Type)
}

func (p *planner) classWeight(t graph.Type) int { return (p.Place(t) - int(graph.Rest)) * step }

// weights are the weights of objects that become hooks together.
type weights map[*graph.Node]int

// weigh gives each object its base weight, or more if it depends on another of them.
func (p *planner) weigh(nodes []*graph.Node) weights {
	w, pending := make(weights, len(nodes)), make(map[*graph.Node]bool, len(nodes))
	for _, n := range nodes {
		pending[n] = true
	}
	var place func(*graph.Node)
	var after func([]graph.Ref) int // the least weight that follows what the references lead to
	afterParts := map[*graph.Target]int{}
	place = func(n *graph.Node) {
		if pending[n] {
			pending[n] = false
			w[n] = max(p.baseWeight(n), after(n.Refs))
		}
	}
	after = func(refs []graph.Ref) int {
		least := math.MinInt
		for _, ref := range refs {
			for _, dependency := range ref.To.Nodes {
				place(dependency)
				if weight, ok := w[dependency]; ok {
					least = max(least, weight+1)
				}
			}
			// Helm deletes hooks from the heaviest down. If a part went first, the
			// controller would apply the aggregated role's rules, and so create it again.
			if ref.Relation == graph.Aggregates && len(ref.To.Refs) > 0 && p.options.Target == Helm4 {
				if _, known := afterParts[ref.To]; !known {
					afterParts[ref.To] = math.MinInt // ends a cycle
					afterParts[ref.To] = after(ref.To.Refs)
				}
				least = max(least, afterParts[ref.To])
			}
		}
		return least
	}
	for _, n := range nodes {
		place(n)
	}
	return w
}

func (w weights) bounds() (low, high int) {
	low, high = math.MaxInt, math.MinInt
	for _, weight := range w {
		low, high = min(low, weight), max(high, weight)
	}
	return low, high
}

// below shifts the weights together, if need be, so that all are under the limit.
func (w weights) below(limit int) weights {
	if _, high := w.bounds(); high >= limit {
		w.shift(sum(limit, -max(high+1, 0)))
	}
	return w
}

// above shifts the weights together, if need be, so that all are over the limit.
func (w weights) above(limit int) weights {
	if low, _ := w.bounds(); low <= limit {
		w.shift(sum(limit, step-low))
	}
	return w
}

func (w weights) shift(by int) {
	for n := range w {
		w[n] = sum(w[n], by)
	}
}

// sum adds without wrapping around.
func sum(a, b int) int {
	if b < 0 {
		return max(a, math.MinInt-b) + b
	}
	return min(a, math.MaxInt-b) + b
}

// heaviest returns the greatest weight among the hooks of the events.
func (t *Timeline) heaviest(events ...hooks.Event) int {
	weight := math.MinInt
	for _, e := range t.entries {
		if e.hook.RunsAt(events...) {
			weight = max(weight, e.hook.Weight)
		}
	}
	return weight
}

// deadline returns the weight that the objects must stay under to meet the needs.
func (t *Timeline) deadline(needs []Need) int {
	limit := math.MaxInt
	for _, need := range needs {
		limit = min(limit, t.Hook(need.Pod).Weight)
		if user := t.Hook(need.Ref.From); need.Ref.Relation == graph.Requires && user.RunsAt(need.Event) {
			limit = min(limit, user.Weight)
		}
	}
	return limit
}

// transient is the policy of a hook that exists only while its event's hooks run.
var transient = []hooks.Policy{hooks.BeforeCreation, hooks.Succeeded}

// writeHook writes a hook's annotations.
func writeHook(o *manifest.Object, hook hooks.Hook) {
	o.Annotate(hooks.EventAnnotation, hooks.Join(hook.Events...))
	o.Annotate(hooks.WeightAnnotation, strconv.Itoa(hook.Weight))
	if len(hook.Policies) > 0 {
		o.Annotate(hooks.PolicyAnnotation, hooks.Join(hook.Policies...))
	}
}

func describe(hook hooks.Hook) string {
	return hooks.Join(hook.Events...) + " hook, weight " + strconv.Itoa(hook.Weight)
}

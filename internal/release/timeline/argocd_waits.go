package timeline

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// Waits returns the workloads that wait for a PostSync hook, which Argo CD starts only once they are healthy.
func (t *ArgoCD) Waits() []Wait {
	isWorkload := func(n *graph.Node) bool { return !t.Task(n).Hook && n.HasHealth() }
	return waits(t.Graph, isWorkload, func(n *graph.Node) bool { return t.Task(n).In(PreSync, Sync) }, t.onlyAfterSync)
}

func (t *ArgoCD) onlyAfterSync(n *graph.Node) bool {
	return t.Task(n).In(PostSync) && !t.Task(n).In(PreSync, Sync)
}

// A Move brings an object forward, into a wave of the Sync phase.
type Move struct {
	Node  *graph.Node
	Wave  int
	Cause graph.Ref
}

// Unblock returns the moves that end some waits. A hook goes to the wave of the
// first workload that waits for it, with what it needs. The PostSync pods that
// ran before it still do, in waves of their own, and still after their databases.
func (t *ArgoCD) Unblock(waits []Wait) []Move {
	moves := map[*graph.Node]Move{}
	move := func(n *graph.Node, wave int, cause graph.Ref) {
		earlier, moved := moves[n]
		if t.Task(n).Synced() && t.First(n).Compare(Position{Sync, wave}) > 0 && (!moved || wave < earlier.Wave) {
			moves[n] = Move{n, wave, cause}
		}
	}
	for _, w := range waits {
		move(w.Hook, t.Task(w.Workload).Wave, graph.Ref{From: w.Workload, Field: w.Field})
	}
	pods := map[int][]*graph.Node{} // by PostSync wave
	for _, n := range t.Nodes {
		if _, awaited := moves[n]; len(n.Pods) > 0 && t.onlyAfterSync(n) && (awaited || !LeftAlone(n)) {
			pods[t.Task(n).Wave] = append(pods[t.Task(n).Wave], n)
		}
	}
	ceiling := math.MaxInt // below the pods that have moved
	for _, old := range slices.Backward(slices.Sorted(maps.Keys(pods))) {
		lowest := math.MaxInt
		for _, pod := range pods[old] {
			if ceiling < math.MaxInt {
				move(pod, ceiling, graph.Ref{})
			}
			if m, moved := moves[pod]; moved {
				t.moveNeeds(m, waits, move)
				lowest = min(lowest, m.Wave)
			}
		}
		if lowest < math.MaxInt {
			ceiling = max(lowest, math.MinInt+2) - 1
		}
	}
	return slices.SortedFunc(maps.Values(moves), func(a, b Move) int { return cmp.Compare(a.Node.Index, b.Node.Index) })
}

// moveNeeds takes along what a pod needs. A database that would come after the pod goes before it.
func (t *ArgoCD) moveNeeds(m Move, waits []Wait, move func(*graph.Node, int, graph.Ref)) {
	takeAlong := func(pod *graph.Node, wave int) {
		for _, need := range t.Needs(t.First(pod).Name(), func(n *graph.Node) bool { return n == pod }) {
			if !LeftAlone(need.Node) {
				move(need.Node, wave, need.Ref)
			}
		}
	}
	takeAlong(m.Node, m.Wave)
	stays := func(n *graph.Node) bool {
		return LeftAlone(n) || !t.Task(n).Synced() || slices.ContainsFunc(waits, func(w Wait) bool { return w.Workload == n })
	}
	for _, db := range t.Databases(m.Node) {
		late := slices.ContainsFunc(db.Objects, func(n *graph.Node) bool { return t.Task(n).Wave > m.Wave })
		if !late || slices.ContainsFunc(db.Objects, stays) {
			continue
		}
		for _, n := range db.Objects {
			move(n, m.Wave-1, graph.Ref{From: m.Node, Field: db.Field})
			takeAlong(n, m.Wave-1)
		}
	}
}

package target

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
)

// A demand is an object of the Sync phase that must be there for a PreSync pod.
type demand struct {
	node, pod *graph.Node
	cause     graph.Ref
	database  bool // it is for the pod's database
}

// moveIntoSync makes Sync hooks of the PreSync hooks from the first that needs an
// ordinary object on, below every wave that there is, and puts their needs below them.
func (s syncer) moveIntoSync(databases bool) {
	demands := s.demands(databases)
	if len(demands) == 0 {
		return
	}
	from := s.Task(demands[0].pod).Wave
	moves := func(n *graph.Node) bool {
		return s.Task(n).In(timeline.PreSync) && s.Task(n).Wave >= from && !timeline.LeftAlone(n)
	}
	waves := s.renumber(moves)
	for _, n := range s.Nodes {
		wave, renumbered := waves[n]
		if moves(n) {
			s.place(n, s.Task(n).SyncFor(timeline.PreSync), wave, graph.Ref{})
		} else if renumbered {
			s.place(n, s.Task(n).Phases, wave, graph.Ref{})
		}
	}
	s.lowerDemands(demands, waves)
}

// demands lists each such object once, for the first pod that needs it, in the order of the pods.
func (s syncer) demands(databases bool) []demand {
	var all []demand
	for _, need := range s.needsIn(timeline.PreSync) {
		if need.Late && s.Task(need.Node).In(timeline.Sync) {
			all = append(all, demand{node: need.Node, pod: need.Pod, cause: need.Ref})
		}
	}
	for _, pod := range s.Nodes {
		if !databases || !s.Task(pod).In(timeline.PreSync) || timeline.LeftAlone(pod) || len(s.LateDatabases(pod)) == 0 {
			continue
		}
		for _, db := range s.Databases(pod) {
			if db.Obstacle != "" {
				s.script.Warn("%s cannot start before %s: %s", db.Services[0], pod, db.Obstacle)
				continue
			}
			for _, n := range slices.DeleteFunc(db.Objects, func(n *graph.Node) bool { return s.Task(n).Hook }) {
				all = append(all, demand{n, pod, graph.Ref{From: pod, Field: db.Field}, true})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b demand) int { return cmp.Compare(s.Task(a.pod).Wave, s.Task(b.pod).Wave) })
	var first []demand
	at := map[*graph.Node]int{}
	for _, d := range all {
		if i, seen := at[d.node]; !seen {
			at[d.node], first = len(first), append(first, d)
		} else if d.database && s.Task(d.pod).Wave == s.Task(first[i].pod).Wave {
			first[i].database = true
		}
	}
	return first
}

// renumber returns consecutive waves, in the same order, for the hooks that move.
// One annotation holds a hook's wave in all its phases, so if any is also a
// PostSync hook, the others of that phase are renumbered with it.
func (s syncer) renumber(moves func(*graph.Node) bool) map[*graph.Node]int {
	top, last, alsoPostSync := -1, math.MinInt, false
	for _, n := range s.Nodes {
		if task := s.Task(n); moves(n) {
			last, alsoPostSync = max(last, task.Wave), alsoPostSync || task.In(timeline.PostSync)
		} else if task.In(timeline.Sync) {
			top = min(top, weight.Add(task.Wave, -1))
		}
	}
	follows := func(n *graph.Node, phase timeline.SyncPhase) bool {
		task := s.Task(n)
		return alsoPostSync && task.In(phase) && !task.In(timeline.Sync) && task.Wave <= max(last, top) && !timeline.LeftAlone(n)
	}
	alsoPreSync := slices.ContainsFunc(s.Nodes, func(n *graph.Node) bool {
		return !moves(n) && follows(n, timeline.PostSync) && s.Task(n).In(timeline.PreSync)
	})
	byWave := map[int][]*graph.Node{}
	for _, n := range s.Nodes {
		if moves(n) || follows(n, timeline.PostSync) || alsoPreSync && follows(n, timeline.PreSync) {
			byWave[s.Task(n).Wave] = append(byWave[s.Task(n).Wave], n)
		}
	}
	waves := map[*graph.Node]int{}
	for i, old := range slices.Sorted(maps.Keys(byWave)) {
		for _, n := range byWave[old] {
			waves[n] = weight.Add(top, i+1-len(byWave))
		}
	}
	return waves
}

// lowerDemands puts each object a wave below its pod. A claim may be bound only
// once a pod uses it, so it shares that pod's wave. Objects that had waves of
// their own keep their order.
func (s syncer) lowerDemands(demands []demand, waves map[*graph.Node]int) {
	var used []int
	for n, wave := range waves {
		if s.Task(n).In(timeline.PreSync) {
			used = append(used, wave)
		}
	}
	slices.Sort(used)
	below := func(wave int) int { // each wave costs seconds, so it is one in use if there is one
		if i, _ := slices.BinarySearch(used, wave); i > 0 {
			return used[i-1]
		}
		return weight.Add(wave, -1)
	}
	slices.SortStableFunc(demands, func(a, b demand) int { return cmp.Compare(s.Task(b.node).Wave, s.Task(a.node).Wave) })
	ceiling, lowest := math.MaxInt, math.MaxInt
	for i, d := range demands {
		if i > 0 && s.Task(d.node).Wave < s.Task(demands[i-1].node).Wave {
			ceiling = below(lowest)
		}
		wave := min(below(waves[d.pod]), ceiling)
		if d.node.IsClaim() && !d.database {
			wave = waves[d.pod]
		}
		lowest = min(lowest, wave)
		s.place(d.node, s.Task(d.node).Phases, wave, d.cause)
	}
}

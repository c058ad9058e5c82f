package timeline

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// ArgoCD is the timeline of an Application's first sync, and of its deletion.
// Each wave is a phase: Argo CD starts the next only when all of it is healthy.
type ArgoCD struct {
	*Helm
	tasks     []Task // by node index
	positions map[Phase]Position
	steps     map[Phase][]*graph.Node
}

// A Position is one wave of one of Argo CD's phases.
type Position struct {
	Phase SyncPhase
	Wave  int
}

// Name names the position as a phase of the timeline.
func (p Position) Name() Phase {
	if p.Phase.Deletion() {
		return Phase(p.Phase)
	}
	return Phase(fmt.Sprintf("%s wave %d", p.Phase, p.Wave))
}

// Compare orders positions in time.
func (p Position) Compare(other Position) int {
	return cmp.Or(slices.Index(syncPhases, p.Phase)-slices.Index(syncPhases, other.Phase), cmp.Compare(p.Wave, other.Wave))
}

// NewArgoCD reads a chart as Argo CD does.
func NewArgoCD(chart *Helm) *ArgoCD {
	t := &ArgoCD{Helm: chart, tasks: make([]Task, len(chart.Nodes)), positions: map[Phase]Position{}, steps: map[Phase][]*graph.Node{}}
	for i, n := range t.Nodes {
		t.tasks[i] = readTask(n)
	}
	for _, n := range t.Nodes {
		for _, phase := range t.Task(n).Phases {
			if at := (Position{phase, t.Task(n).Wave}); phase.Deletion() || t.Winner(n) == n {
				t.positions[at.Name()], t.steps[at.Name()] = at, append(t.steps[at.Name()], n)
			}
		}
	}
	for _, steps := range t.steps {
		slices.SortStableFunc(steps, func(a, b *graph.Node) int { return cmp.Or(argoRank(a)-argoRank(b), cmp.Compare(a.Name, b.Name)) })
	}
	return t
}

// argoRank is a kind's place within a wave: Helm's, but for PriorityClass, which Argo CD does not list.
func argoRank(n *graph.Node) int {
	if n.Kind == "PriorityClass" {
		return hooks.KindRank("")
	}
	return hooks.KindRank(n.Kind)
}

// Task returns what Argo CD does with an object.
func (t *ArgoCD) Task(n *graph.Node) Task { return t.tasks[n.Index] }

// Winner returns the object that a sync applies under n's name: of several, only the last.
func (t *ArgoCD) Winner(n *graph.Node) *graph.Node {
	for _, m := range t.Twins(n) {
		if m.Key == n.Key && m.Index > n.Index {
			n = m
		}
	}
	return n
}

// First returns where an object is first applied. It must have a phase.
func (t *ArgoCD) First(n *graph.Node) Position { return Position{t.Task(n).Phases[0], t.Task(n).Wave} }

// Position returns what one of the timeline's phases stands for.
func (t *ArgoCD) Position(phase Phase) Position { return t.positions[phase] }

// Phases implements [Timeline].
func (t *ArgoCD) Phases() []Phase {
	return slices.SortedFunc(maps.Keys(t.positions), func(a, b Phase) int { return t.positions[a].Compare(t.positions[b]) })
}

// Steps implements [Timeline].
func (t *ArgoCD) Steps(phase Phase) []*graph.Node { return t.steps[phase] }

// HelmHook implements [Timeline]. A step's wave is in the name of its phase.
func (t *ArgoCD) HelmHook(*graph.Node) hooks.Hook { return hooks.Hook{} }

// Provider returns the one of some twins that a pod finds at a position, or nil.
func (t *ArgoCD) Provider(twins []*graph.Node, pod *graph.Node, at Position) *graph.Node {
	for _, n := range twins {
		task := t.Task(n)
		if at.Phase.Deletion() && task.In(at.Phase) { // these are created all at once
			return n
		}
		if !task.Synced() || t.Winner(n) != n {
			continue
		}
		switch order := t.First(n).Compare(at); {
		case at.Phase == PreDelete && !task.Brief, at.Phase == PostDelete && !task.Brief && outlivesApplication(n):
			return n
		case at.Phase.Deletion():
		case order < 0, n.Class() == graph.Foundations: // which Argo CD moves ahead of what needs them
			return n
		case order == 0 && (!pod.Is(graph.BarePod) || n.Class() != graph.Prerequisites || argoRank(n) < argoRank(pod)):
			return n // any other pod is tried again until the rest of its wave is there
		}
	}
	return nil
}

func outlivesApplication(n *graph.Node) bool {
	policy, _ := n.Annotation(ResourcePolicyAnnotation)
	return n.Is(graph.CRD) || policy == "keep" || slices.Contains(Listed[string](n, ArgoOptionsAnnotation), "Delete=false")
}

// Needs implements [Timeline].
func (t *ArgoCD) Needs(phase Phase, include func(pod *graph.Node) bool) []Need {
	at := t.positions[phase]
	if at.Phase == SyncFail { // which may come at any point of a sync
		return nil
	}
	holdsUp := func(pod *graph.Node) bool {
		return (t.Task(pod).Hook || pod.HasHealth()) && (include == nil || include(pod))
	}
	return walkNeeds(phase, t.steps[phase], holdsUp, func(pod *graph.Node, ref graph.Ref, account *graph.Referent) ([]*graph.Node, bool, bool) {
		switch {
		case pod.LongRunning() && !ref.Blocks() && ref.To.Key != graph.Key{}, ref.Relation == graph.Makes && at.Phase == PostDelete:
			return nil, false, false // it starts without that, and can pick it up later
		case len(ref.To.Nodes) == 0:
			return nil, false, true
		}
		if provider := t.Provider(ref.To.Nodes, pod, at); provider != nil {
			return []*graph.Node{provider}, false, true
		}
		n := ref.To.Nodes[len(ref.To.Nodes)-1]
		if slices.Contains(Listed[SyncPhase](n, ArgoHookAnnotation), skipPhase) { // it is managed elsewhere
			return nil, false, false
		}
		return []*graph.Node{n}, true, ref.Relation != graph.Grants || !t.withheld(n, ref, account, at) && t.Provider(t.RenamedCopies(n, pod), pod, at) == nil
	})
}

// withheld reports whether a binding is a hook of another phase on purpose: it
// binds a group, or another pod runs as the account then.
func (t *ArgoCD) withheld(binding *graph.Node, ref graph.Ref, account *graph.Referent, at Position) bool {
	task := t.Task(binding)
	if !task.Hook || task.In(at.Phase) {
		return false
	}
	return ref.ToGroup() || !task.Synced() || slices.ContainsFunc(t.Nodes, func(n *graph.Node) bool {
		return t.Task(n).Hook && t.Task(n).In(task.Phases...) && !t.Task(n).In(at.Phase) &&
			slices.ContainsFunc(n.Pods, func(pod graph.Pod) bool { return pod.Account.To == account })
	})
}

// LateDatabases returns the databases of the release that a hook pod connects to before they exist.
func (t *ArgoCD) LateDatabases(pod *graph.Node) []graph.Connection {
	if !t.Task(pod).Synced() || !pod.Awaited() {
		return nil
	}
	return slices.DeleteFunc(t.Connections(pod), func(c graph.Connection) bool {
		return t.Provider(c.Services, pod, t.First(pod)) != nil || !t.IsDatabase(c.Services[0])
	})
}

// DeletedAccounts yields the accounts of ordinary workloads that are hooks which each sync deletes.
func (t *ArgoCD) DeletedAccounts() iter.Seq2[*graph.Node, graph.Ref] {
	return func(yield func(*graph.Node, graph.Ref) bool) {
		for _, workload := range t.Nodes {
			for _, pod := range workload.Pods {
				if accounts := pod.Account.To.Nodes; len(accounts) > 0 && workload.LongRunning() && !t.Task(workload).Hook {
					account := t.Winner(accounts[0])
					if task := t.Task(account); task.Synced() && (task.Brief || task.Recreated) && !yield(account, pod.Account) {
						return
					}
				}
			}
		}
	}
}

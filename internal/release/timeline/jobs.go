package timeline

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// ChartNameAnnotation holds the name that a Job had before --fix immutable-job changed it.
const ChartNameAnnotation = "hookorder/renamed-from"

// ChartName returns the name that the chart gives an object.
func ChartName(n *graph.Node) string {
	name, _ := n.Annotation(ChartNameAnnotation)
	return cmp.Or(name, n.Name)
}

// ReferrerOfJob returns an object that may depend on the name of a Job, or nil: by a command, a variable, a file, a rule or a selector.
func (t *Helm) ReferrerOfJob(name string, job *graph.Node) *graph.Node {
	mentions := func(text string) bool {
		for _, word := range graph.Words(text) {
			if word == name {
				return true
			}
		}
		return false
	}
	for _, n := range t.Nodes {
		refers := slices.ContainsFunc(n.Refs, func(ref graph.Ref) bool { return ref.To.Key.Type == graph.Job && ref.To.Key.Name == name })
		for s := range n.Settings("initContainers", "containers") {
			refers = refers || n != job && mentions(s.Text)
		}
		if n.Is(graph.ConfigMap) {
			for _, text := range n.Data() {
				refers = refers || mentions(text)
			}
		}
		for _, rule := range n.Get("rules").Items() {
			refers = refers || slices.Contains(rule.Get("resources").Texts(), "jobs") && slices.Contains(rule.Get("resourceNames").Texts(), name)
		}
		for _, selector := range []manifest.Path{{"spec", "selector"}, {"spec", "selector", "matchLabels"}, {"spec", "podSelector", "matchLabels"}} {
			labels := n.Get(selector...).TextMap()
			refers = refers || labels["job-name"] == name || labels["batch.kubernetes.io/job-name"] == name
		}
		if refers {
			return n
		}
	}
	return nil
}

// WorkloadUsing returns a workload that names an object and goes on running, or nil.
func (t *Helm) WorkloadUsing(n *graph.Node) *graph.Node {
	if t.users == nil {
		t.users = map[*graph.Node]*graph.Node{}
		for _, workload := range slices.Backward(t.Nodes) {
			if !workload.LongRunning() || !t.Ordinary(workload) && !t.Outlives(workload) {
				continue
			}
			for _, ref := range workload.Refs {
				for _, used := range ref.To.Nodes {
					if ref.Relation == graph.Uses {
						t.users[used] = workload
					}
				}
			}
		}
	}
	return t.users[n]
}

package plan

import (
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// A Phase is a run of objects that the installer creates in order: the hooks of
// an event, the ordinary objects, or a stage.
type Phase struct {
	Name  string
	Steps []Step
}

// A Step is one object of a phase.
type Step struct {
	Object *manifest.Object
	Hook   hooks.Hook
}

// Schedule tells what is created when, given what [Apply] wrote for the target.
func Schedule(objects []*manifest.Object, target Target) ([]Phase, error) {
	t := NewTimeline(objects, graph.Options{})
	var phases []Phase
	add := func(name string, nodes ...*graph.Node) {
		for _, n := range nodes {
			if len(phases) == 0 || phases[len(phases)-1].Name != name {
				phases = append(phases, Phase{Name: name})
			}
			last := &phases[len(phases)-1]
			last.Steps = append(last.Steps, Step{n.Object, t.Hook(n)})
		}
	}
	managed := slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool { return !t.Managed(n) })
	if target == Helm4 { // Helm 4 sorts by kind again
		slices.SortStableFunc(managed, func(a, b *graph.Node) int {
			return hooks.Turn{Kind: a.Kind}.Compare(hooks.Turn{Kind: b.Kind})
		})
	}
	for _, event := range hooks.Events() {
		add(string(event), t.HooksAt(event)...)
		if event != hooks.PreInstall {
			continue
		}
		for _, n := range managed {
			name := "install"
			if target == Marketplace {
				stage, err := Stage(n.Object)
				if err != nil {
					return nil, err
				}
				name = "stage " + strconv.Itoa(stage)
			}
			add(name, n)
		}
	}
	return phases, nil
}

package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A recipe gathers the annotations that a chart's author has to write. Objects that get the same ones share a step.
type recipe struct {
	edits []cure.Annotate
	index map[string]int // of each edit, by its annotations
}

// annotate adds keys and values for an object.
func (r *recipe) annotate(n *graph.Node, pairs ...string) { r.add(cure.Object{ID: n.ID()}, pairs) }

// annotateCopy adds them for a renamed copy of it.
func (r *recipe) annotateCopy(n *graph.Node, pairs ...string) {
	r.add(cure.Object{ID: n.ID(), Copy: true}, pairs)
}

func (r *recipe) add(object cure.Object, pairs []string) {
	key := fmt.Sprintf("%q", pairs)
	if r.index == nil {
		r.index = map[string]int{}
	}
	if _, has := r.index[key]; !has {
		var edit cure.Annotate
		for pair := range slices.Chunk(pairs, 2) {
			edit.Annotations = append(edit.Annotations, cure.Annotation{Key: pair[0], Value: pair[1]})
		}
		r.index[key] = len(r.edits)
		r.edits = append(r.edits, edit)
	}
	edit := &r.edits[r.index[key]]
	edit.Objects = append(edit.Objects, object)
}

func (r *recipe) steps() []cure.Action {
	steps := make([]cure.Action, len(r.edits))
	for i, edit := range r.edits {
		steps[i] = edit
	}
	return steps
}

// annotating is a recipe of one step.
func annotating(n *graph.Node, pairs ...string) cure.Action {
	var r recipe
	r.annotate(n, pairs...)
	return r.edits[0]
}

// advise is a cure that only a person can carry out.
func advise(advice string) *cure.Cure { return cure.By(cure.Advice(advice)) }

// adviseInChart is the same, for a change to the chart.
func adviseInChart(advice string) *cure.Cure { return cure.InChart(cure.Advice(advice)) }

func idsOf(nodes []*graph.Node) []manifest.ID {
	ids := make([]manifest.ID, len(nodes))
	for i, n := range nodes {
		ids[i] = n.ID()
	}
	return ids
}

var transientPolicy = hooks.Join(hooks.BeforeCreation, hooks.Succeeded)

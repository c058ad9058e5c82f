package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// A Cure is what to do about a finding: the advice, or else all of the steps. One of them may be empty.
type Cure struct {
	Advice string
	Steps  []string // changes to the chart
	text   string   // made once, since thousands of findings may share a long cure
}

// Lead is what stands before the steps.
func (c Cure) Lead() string {
	switch {
	case len(c.Steps) == 0:
		return c.Advice
	case c.Advice == "":
		return "in the chart,"
	}
	return c.Advice + ", or in the chart,"
}

func (c Cure) String() string { return c.text }

func advise(advice string) Cure { return either(advice) }

func inChart(steps ...string) Cure { return either("", steps...) }

// either joins a way that needs no change to the chart, if there is one, and one that is such a change.
func either(route string, steps ...string) Cure {
	c := Cure{Advice: route, Steps: steps}
	c.text = strings.TrimSpace(c.Lead() + " " + strings.Join(steps, "; "))
	return c
}

// A recipe is the annotations that a chart's author has to write. Tests read
// its text back and apply it, so it keeps to one form:
//
//	annotate Job/a and a renamed copy of Secret/b with {key: "value"}; annotate ...
type recipe struct {
	annotations []string // each set once, in order
	objects     map[string][]string
}

// annotate adds keys and values for an object.
func (r *recipe) annotate(object string, pairs ...string) {
	var entries []string
	for pair := range slices.Chunk(pairs, 2) {
		entries = append(entries, pair[0]+": "+strconv.Quote(pair[1]))
	}
	set := "{" + strings.Join(entries, ", ") + "}"
	if r.objects == nil {
		r.objects = map[string][]string{}
	}
	if r.objects[set] == nil {
		r.annotations = append(r.annotations, set)
	}
	r.objects[set] = append(r.objects[set], object)
}

func (r *recipe) steps() []string {
	steps := make([]string, len(r.annotations))
	for i, set := range r.annotations {
		steps[i] = fmt.Sprintf("annotate %s with %s", strings.Join(r.objects[set], " and "), set)
	}
	return steps
}

// annotating is a recipe of one step.
func annotating(n *graph.Node, pairs ...string) string {
	var r recipe
	r.annotate(n.String(), pairs...)
	return r.steps()[0]
}

func standInWith(fix string) string { return "install with `hookorder --fix " + fix + " helm`" }

// renamedCopy stands before an object in a recipe. No cure advises a copy with its original's
// name: Argo CD deletes the live object with it, and kustomize refuses the two.
const renamedCopy = "a renamed copy of "

var transientPolicy = hooks.Join(hooks.BeforeCreation, hooks.Succeeded)

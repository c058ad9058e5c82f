// Package patch changes a chart's source, so that the chart gives its hooks renamed copies of what
// they need when it renders. The result works under any installer, with nothing of hookorder's.
package patch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// Files are those of a chart, by their paths within it.
type Files map[string]string

// A Job is a chart to patch.
type Job struct {
	Files Files
	// Renderings has a function for each set of values, which renders a chart's files with it.
	Renderings []Rendering
	Graph      graph.Options
	// ArgoCD also counts a fault that only Argo CD meets, since it runs pre-upgrade hooks at the first sync.
	ArgoCD bool
}

// A Rendering is one way to render a chart.
type Rendering func(context.Context, Files) (string, error)

// A Result is what has been made of a chart.
type Result struct {
	// Changed are the files that are new or different. There are none if no fault can be served.
	Changed Files
	// Served names the hooks that get copies.
	Served []string
	// Unserved has a message for each fault that stays, with the route that can repair it.
	Unserved []string
}

// An Unverified tells that the patched chart did not render as it must. Nothing of it may be used.
type Unverified struct{ Why string }

func (u Unverified) Error() string {
	return "the patch does not hold, so there is none: " + u.Why + ". Install with `hookorder helm` instead"
}

// Run finds the faults, and patches what it can. It renders each set of values once and, if there is anything to patch, twice more.
func (j Job) Run(ctx context.Context) (Result, error) {
	before := make([]*timeline.Helm, len(j.Renderings))
	plan := newPlan(j.Files)
	for i, render := range j.Renderings {
		var err error
		if before[i], err = j.survey(ctx, render, j.Files); err != nil {
			return Result{}, err
		}
		plan.add(before[i], j.ArgoCD)
	}
	if len(before) > 0 && !slices.ContainsFunc(before, func(t *timeline.Helm) bool { return len(t.Nodes) > 0 }) {
		return Result{}, errors.New("the chart renders no object with these values")
	}
	result := Result{Changed: plan.files(), Served: slices.Sorted(maps.Keys(plan.served)), Unserved: plan.unserved}
	if len(result.Changed) == 0 {
		result.Served = nil
		for _, hook := range slices.Sorted(maps.Keys(plan.served)) {
			result.Unserved = append(result.Unserved, hook+" has copies already, and still lacks something: `hookorder check` names it")
		}
		return result, nil
	}
	patched := maps.Clone(j.Files)
	maps.Copy(patched, result.Changed)
	for i, render := range j.Renderings {
		after, err := j.survey(ctx, render, patched)
		if err != nil {
			return Result{}, Unverified{err.Error()}
		}
		again, err := j.survey(ctx, render, j.Files) // last, so that it also shows what depends on the time
		if err != nil {
			return Result{}, err
		} else if why := verify(before[i], again, after, plan); why != "" {
			return Result{}, Unverified{why}
		}
	}
	return result, nil
}

func (j Job) survey(ctx context.Context, render Rendering, files Files) (*timeline.Helm, error) {
	text, err := render(ctx, files)
	if err != nil {
		return nil, err
	}
	stream, err := manifest.Read(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return timeline.NewHelm(stream.Objects, j.Graph), nil
}

// verify returns what is wrong with the patched chart's rendering, or "". What differs between two renderings of the original is random, and need only be there.
func verify(before, again, after *timeline.Helm, plan *plan) string {
	ordinary := func(t *timeline.Helm) map[graph.Key]*graph.Node {
		objects := map[graph.Key]*graph.Node{}
		for _, n := range t.Nodes {
			if t.Ordinary(n) {
				objects[n.Key] = n
			}
		}
		return objects
	}
	first, second, patched := ordinary(before), ordinary(again), ordinary(after)
	if len(patched) != len(first) {
		return fmt.Sprintf("it has %d ordinary objects, and not %d", len(patched), len(first))
	}
	for _, n := range before.Nodes {
		if first[n.Key] != n || second[n.Key] == nil {
			continue
		} else if patched[n.Key] == nil {
			return n.String() + " is missing"
		}
		for field := range n.Get().Entries() {
			if n.Body(field).Equal(second[n.Key].Body(field)) && !n.Body(field).Equal(patched[n.Key].Body(field)) {
				return "the " + field + " of " + n.String() + " has changed"
			}
		}
	}
	for _, need := range lateNeeds(after, true) {
		if plan.serves(need.Pod) {
			return fmt.Sprintf("%s still lacks %s at %s", need.Pod, need.Node, need.Phase)
		}
	}
	return ""
}

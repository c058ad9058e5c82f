// Package patch changes a chart's source, so that the chart gives its hooks renamed copies of what
// they need when it renders. The result works under any installer, with nothing of hookorder's.
package patch

import (
	"cmp"
	"context"
	"errors"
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

// A Rendering renders a chart with one set of values, as an install or as an upgrade.
type Rendering func(ctx context.Context, files Files, upgrade bool) (string, error)

// A Result is what has been made of a chart.
type Result struct {
	// Changed are the files that are new or different. There are none if no fault can be served.
	Changed Files
	// Served names the hooks that get copies.
	Served []string
	// Unserved has a message for each fault that stays, with the route that can repair it.
	Unserved []string
	// Notes tell what the user should know of the patch.
	Notes []string
}

// An Unverified tells that the patched chart did not render as it must. Nothing of it may be used.
type Unverified struct{ Why string }

func (u Unverified) Error() string {
	return "the patch does not hold, so there is none: " + u.Why + ". Install with `hookorder helm` instead"
}

// A trial is one rendering of the chart as it was.
type trial struct {
	render  Rendering
	upgrade bool
	before  *timeline.Helm
	refused []*graph.Node // the hooks that cannot be served
}

// Run finds the faults, patches what it can, and proves the result. An earlier patch is taken off first, and so renewed.
func (j Job) Run(ctx context.Context) (Result, error) {
	original, wrappers := j.Files.unpatched()
	plan := &plan{chart: original, wrappers: wrappers, served: map[string]bool{}}
	trials, err := j.try(ctx, plan)
	if err != nil {
		return Result{}, err
	}
	result := Result{Changed: Files{}, Served: slices.Sorted(maps.Keys(plan.served)), Unserved: plan.unserved, Notes: plan.notes}
	if len(plan.wrappers) == 0 {
		return result, nil
	}
	patched := plan.patched()
	for _, t := range trials {
		if err := j.prove(ctx, t, original, patched); err != nil {
			return Result{}, err
		}
	}
	for path, text := range patched {
		if j.Files[path] != text {
			result.Changed[path] = text
		}
	}
	return result, nil
}

// try renders the chart in each way, and adds what it finds to the plan.
func (j Job) try(ctx context.Context, plan *plan) ([]trial, error) {
	var trials []trial
	for _, render := range j.Renderings {
		for _, upgrade := range []bool{false, true} {
			t := trial{render: render, upgrade: upgrade}
			var err error
			t.before, err = j.survey(ctx, t, plan.chart)
			switch {
			case err == nil:
				t.refused = plan.add(t.before, j.ArgoCD && !upgrade)
				trials = append(trials, t)
			case upgrade && ctx.Err() == nil: // many charts want their generated passwords stated then
				plan.notes = append(plan.notes, "only the install is proved, since the chart does not render as an upgrade: "+err.Error())
			default:
				return nil, err
			}
		}
	}
	if len(trials) > 0 && !slices.ContainsFunc(trials, func(t trial) bool { return len(t.before.Nodes) > 0 }) {
		return nil, errors.New("the chart renders no object with these values")
	}
	return trials, nil
}

// prove renders the patched chart, and returns an [Unverified] if anything differs but what was meant to.
func (j Job) prove(ctx context.Context, t trial, original, patched Files) error {
	after, err := j.survey(ctx, t, patched)
	if err != nil && len(t.refused) > 0 && strings.Contains(err.Error(), noCopy) {
		return nil // with these values the install hung, and now fails at once
	} else if err != nil {
		return Unverified{err.Error()}
	}
	again, err := j.survey(ctx, t, original) // last, so that it also shows what depends on the time
	if err != nil {
		return err
	}
	p := proof{before: t.before, again: again, after: after, upgrade: t.upgrade}
	if why := cmp.Or(p.differs(), p.stillLacks(t.refused, j.ArgoCD)); why != "" {
		return Unverified{why}
	}
	return nil
}

func (j Job) survey(ctx context.Context, t trial, files Files) (*timeline.Helm, error) {
	text, err := t.render(ctx, files, t.upgrade)
	if err != nil {
		return nil, err
	}
	stream, err := manifest.Read(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return timeline.NewHelm(stream.Objects, j.Graph), nil
}

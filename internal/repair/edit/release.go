package edit

import (
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// An Outcome tells what the passes have done so far.
type Outcome struct {
	Changes  []Change
	Warnings []string
}

// A Release is objects under edit: those of a stream, or what a wrapper holds.
type Release struct {
	*Outcome
	objects *[]*manifest.Object
	options graph.Options

	// Both are built on demand, and are nil once an edit has outdated them.
	graph    *graph.Graph
	timeline *timeline.Helm
}

// NewRelease starts editing a stream.
func NewRelease(stream *manifest.Stream, options graph.Options) *Release {
	return &Release{Outcome: &Outcome{}, objects: &stream.Objects, options: options}
}

// Wrapped returns what each wrapper holds as a release of its own, with the same outcome.
func (r *Release) Wrapped() []*Release {
	var releases []*Release
	for _, wrapper := range graph.Wrapped(*r.objects) {
		if !timeline.Skipped(wrapper) {
			releases = append(releases, &Release{Outcome: r.Outcome, objects: &wrapper.Items, options: r.options.Elsewhere()})
		}
	}
	return releases
}

// Timeline returns the timeline of the release as it is now.
func (r *Release) Timeline() *timeline.Helm {
	if r.graph == nil {
		r.timeline = timeline.NewHelm(*r.objects, r.options)
		r.graph = r.timeline.Graph
	} else if r.timeline == nil {
		r.timeline = timeline.HelmOn(r.graph)
	}
	return r.timeline
}

// forget has the next timeline built from the objects anew.
func (r *Release) forget() { r.graph, r.timeline = nil, nil }

// Run gives each pass the current timeline, and applies its edits. A pass that
// fails changes nothing.
func (r *Release) Run(passes ...Pass) error {
	for _, pass := range passes {
		var script Script
		if err := pass(r.Timeline(), &script); err != nil {
			return err
		}
		for _, e := range script.Edits {
			for _, op := range e.Ops {
				op.applyTo(r)
			}
			r.Changes = append(r.Changes, e.Changes...)
		}
		r.Warnings = append(r.Warnings, script.Warnings...)
	}
	return nil
}

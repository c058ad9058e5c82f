// Package repair runs the passes that edit a release, in their order.
package repair

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/edit"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// Options say what to do.
type Options struct {
	target.Options
	Graph     graph.Options
	Target    target.Target
	Deployers []string     // globs
	Fixes     fix.Requests // that work with the installer
}

// mostEdited keeps a run within 2 GiB and some seconds. The largest real releases have a few thousand objects.
const mostEdited = 50_000

// Run edits the stream for the target.
func Run(stream *manifest.Stream, o Options) (*edit.Release, error) {
	if o.Target.Edits && len(stream.Objects) > mostEdited {
		first := stream.Objects[mostEdited]
		reason := "the release is over the limit of 50,000 objects for the target " + o.Target.Name
		return nil, &manifest.Error{Source: first.Source, Line: first.Line, Reason: reason}
	}
	release := edit.NewRelease(stream, o.Graph)
	for _, wrapped := range release.Wrapped() {
		passes := o.fixes(fix.Setting{Wrapped: true}, func(f *fix.Fix) bool { return f.InWrappers })
		if err := wrapped.Run(passes...); err != nil {
			return nil, err
		}
	}
	setting := fix.Setting{
		Installer: o.Installer,
		Owner:     o.Owner,
		Scale:     weight.Scale{Order: o.Graph, PartsFirst: o.Can(installer.AdoptsCopies)},
	}
	deployers := setting.Deployers(o.Deployers)
	return release, release.Run(slices.Concat(
		o.fixes(setting, func(f *fix.Fix) bool { return f.BeforeDeployers }),
		[]edit.Pass{deployers.MakeHooks},
		o.fixes(setting, func(f *fix.Fix) bool { return !f.BeforeDeployers }),
		[]edit.Pass{deployers.Refresh},
		o.Target.Passes(o.Options),
		[]edit.Pass{target.SortItems, deployers.Vet},
	)...)
}

// fixes returns a pass for each of the chosen fixes that edits manifests.
func (o Options) fixes(setting fix.Setting, chosen func(*fix.Fix) bool) []edit.Pass {
	var passes []edit.Pass
	for _, request := range o.Fixes {
		if request.Edit == nil || !chosen(request.Fix) {
			continue
		}
		own := setting
		own.Argument = request.Value
		passes = append(passes, func(t *timeline.Helm, script *edit.Script) error { return request.Edit(own, t, script) })
	}
	return passes
}

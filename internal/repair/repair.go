// Package repair runs the passes that edit a release, in their order.
package repair

import (
	"slices"

	"github.com/hookorder/hookorder/internal/edit"
	"github.com/hookorder/hookorder/internal/fix"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
	"github.com/hookorder/hookorder/internal/target"
	"github.com/hookorder/hookorder/internal/weight"
)

// Options say what to do.
type Options struct {
	Graph     graph.Options
	Target    target.Target
	Reach     target.Options
	Deployers []string // globs
	Fixes     Fixes
}

// Fixes are the repairs that are made only on request.
type Fixes struct {
	DefaultAccount   bool
	SubjectNamespace bool
	FreshConfig      bool
	Finalizers       []string // as RESOURCE.GROUP
}

// Run edits the stream for the target.
func Run(stream *manifest.Stream, o Options) (*edit.Release, error) {
	release := edit.NewRelease(stream, o.Graph)
	setting := fix.Setting{
		Support: o.Target.Support, Owner: o.Reach.Owner,
		Scale: weight.Scale{Order: o.Graph, PartsFirst: o.Target.Support.Helm},
	}
	if err := o.fixAccess(release, setting); err != nil {
		return nil, err
	}
	deployers := setting.Deployers(o.Deployers)
	return release, release.Run(slices.Concat(
		[]edit.Pass{deployers.MakeHooks},
		when(o.Fixes.FreshConfig && setting.Upgrades, setting.FreshConfig(func(*graph.Node) bool { return true })),
		when(!o.Fixes.FreshConfig && setting.Helm, setting.FreshConfig(deployers.Has)),
		o.Target.Passes(o.Reach),
		[]edit.Pass{target.SortItems, deployers.Vet},
	)...)
}

// fixAccess makes the fixes that have nothing to do with hooks, in the release
// and in each wrapper. What a wrapper holds gets no hooks.
func (o Options) fixAccess(release *edit.Release, setting fix.Setting) error {
	releases := append([]*edit.Release{release}, release.Wrapped()...)
	for _, r := range releases {
		if r != release {
			setting = fix.Setting{}
		}
		err := r.Run(slices.Concat(
			when(o.Fixes.SubjectNamespace, fix.SubjectNamespace),
			when(o.Fixes.DefaultAccount, setting.DefaultAccount),
		)...)
		if err != nil {
			return err
		}
	}
	for _, resource := range o.Fixes.Finalizers {
		finalizers := &fix.Finalizers{Resource: resource}
		for _, r := range releases {
			if err := r.Run(finalizers.Grant); err != nil {
				return err
			}
		}
		if err := release.Run(finalizers.WarnIfUnused); err != nil {
			return err
		}
	}
	return nil
}

func when(condition bool, pass edit.Pass) []edit.Pass {
	if condition {
		return []edit.Pass{pass}
	}
	return nil
}

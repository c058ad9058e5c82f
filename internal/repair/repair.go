// Package repair runs the passes that edit a release, in their order.
package repair

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/edit"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// Options say what to do.
type Options struct {
	Graph     graph.Options
	Target    target.Target
	Reach     target.Options
	Deployers []string // globs
	Fixes     Fixes
}

// A Route is the way by which the output reaches the cluster.
type Route int

// The routes.
const (
	PostRenderer  Route = iota
	StaticChart         // `hookorder chart`
	EarlyCreation       // `hookorder helm`
	UnderArgoCD         // whatever the target, Argo CD will sync the output
)

// Fixes are the repairs that are made only on request.
type Fixes struct {
	DefaultAccount   bool
	SubjectNamespace bool
	FreshConfig      bool
	ImmutableJob     bool
	Finalizers       []string // as RESOURCE.GROUP
}

// Run edits the stream for the target.
func Run(stream *manifest.Stream, o Options) (*edit.Release, error) {
	release := edit.NewRelease(stream, o.Graph)
	setting := fix.Setting{
		Support: o.Target.Support, Run: o.Reach.Run, Owner: o.Reach.Owner,
		Early: o.Reach.Early, EarlyDatabase: o.Reach.Early && o.Reach.EarlyDatabase,
		Scale: weight.Scale{Order: o.Graph, PartsFirst: o.Target.Support.Helm},
	}
	var grant, warn []edit.Pass
	for _, resource := range o.Fixes.Finalizers {
		finalizers := &fix.Finalizers{Resource: resource}
		grant, warn = append(grant, finalizers.Grant), append(warn, finalizers.WarnIfUnused)
	}
	for _, wrapped := range release.Wrapped() { // what a wrapper holds gets no hooks
		err := wrapped.Run(slices.Concat(
			when(o.Fixes.SubjectNamespace, fix.SubjectNamespace),
			when(o.Fixes.DefaultAccount, fix.Setting{}.DefaultAccount),
			grant,
		)...)
		if err != nil {
			return nil, err
		}
	}
	deployers := setting.Deployers(o.Deployers)
	return release, release.Run(slices.Concat(
		when(o.Fixes.SubjectNamespace, fix.SubjectNamespace),
		[]edit.Pass{deployers.MakeHooks}, // before the fixes that treat hook pods apart
		when(o.Fixes.DefaultAccount, setting.DefaultAccount),
		grant, warn,
		when(o.Fixes.FreshConfig && setting.Upgrades, setting.FreshConfig(func(*graph.Node) bool { return true })),
		when(!o.Fixes.FreshConfig && setting.Helm, setting.FreshConfig(deployers.Has)),
		when(o.Fixes.ImmutableJob, fix.ImmutableJob), // after all that changes a pod template
		o.Target.Passes(o.Reach),
		[]edit.Pass{target.SortItems, deployers.Vet},
	)...)
}

func when(condition bool, pass edit.Pass) []edit.Pass {
	if condition {
		return []edit.Pass{pass}
	}
	return nil
}

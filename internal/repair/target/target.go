// Package target holds what hookorder writes for each installer, as a list of
// passes. There is a file for each target.
package target

import (
	"slices"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// A Target is one kind of output.
type Target struct {
	Name string
	// Support is what fixes may rely on.
	Support fix.Support
	// Passes returns the repairs, in order.
	Passes func(Options) []edit.Pass
	// Timeline tells what the installer will do with the output.
	Timeline func(*timeline.Helm) (timeline.Timeline, error)
	// Judge is the installer that the rules judge by.
	Judge check.Installer
	// Piped is set if it is for an installer that takes what `helm template` prints.
	Piped bool
	// Scoped is set if it can bring forward more than hooks need.
	Scoped bool
	// Empty is written for a release that has no objects and no comments.
	Empty string
}

// Options say how far a target may go.
type Options struct {
	helm.Run
	Owner      copies.Owner
	NeededOnly bool // bring forward only what a hook pod needs
	AllAsked   bool // the user has asked for the rest, whatever its size
	ClientSide bool // the installer cannot take over an object that exists
	// Static is set if the output becomes a chart that makes each pre-install and
	// pre-upgrade copy only if its object is absent.
	Static bool
	// Early is set if what pre-install pods need is created for them, so that they need no copies.
	Early bool
	// EarlyDatabase asks for a bundled database to run before the hooks that connect to it.
	EarlyDatabase bool
}

// All lists the targets.
func All() []Target { return []Target{Annotate, Helm4, Order, Marketplace, ArgoCD} }

// Named returns the target of that name, if there is one.
func Named(name string) (Target, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(t Target) bool { return t.Name == name }); i >= 0 {
		return all[i], true
	}
	return Target{}, false
}

func asWritten(t *timeline.Helm) (timeline.Timeline, error) { return t, nil }

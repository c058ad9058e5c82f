// Package target holds what hookorder writes for each installer, as a list of
// passes. There is a file for each target.
package target

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// A Target is one kind of output.
type Target struct {
	Name string
	// Installer is the one that it writes for.
	Installer installer.Installer
	// Passes returns the repairs, in order.
	Passes func(Options) []edit.Pass
	// Timeline tells what the installer will do with the output.
	Timeline func(*timeline.Helm) (timeline.Timeline, error)
	// Piped is set if it is for an installer that takes what `helm template` prints.
	Piped bool
	// Scoped is set if it can bring forward more than hooks need.
	Scoped bool
	// Edits is set if it may edit or copy every object, which costs more than sorting them.
	Edits bool
	// Empty is written for a release that has no objects and no comments.
	Empty string
}

// Options say how far a target may go.
type Options struct {
	installer.Installer
	Owner copies.Owner
	Scope Scope
}

// A Scope says which RBAC and accounts come forward. Unless one is stated, that is all, if the release has room for it.
type Scope string

// The scopes.
const (
	ScopeAll    Scope = "all"
	ScopeNeeded Scope = "needed" // only what a hook pod needs
)

// All lists the targets.
func All() []Target { return []Target{Annotate, Helm4, Order, Marketplace, ArgoCD} }

// Names lists their names.
func Names() []string {
	var names []string
	for _, t := range All() {
		names = append(names, t.Name)
	}
	return names
}

// Named returns the target of that name, if there is one.
func Named(name string) (Target, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(t Target) bool { return t.Name == name }); i >= 0 {
		return all[i], true
	}
	return Target{}, false
}

func asWritten(t *timeline.Helm) (timeline.Timeline, error) { return t, nil }

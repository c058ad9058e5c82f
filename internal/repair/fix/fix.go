// Package fix holds the repairs that are made only on request: a file for each --fix,
// and for --deployer.
package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// All lists the fixes that need no cluster, in the order in which they run.
// ImmutableJob comes after all that change a pod template.
func All() []*Fix {
	return []*Fix{EarlyDatabase, SubjectNamespace, DefaultAccount, Finalizers, FreshConfig, ImmutableJob}
}

// A Fix is one value of --fix.
type Fix struct {
	Name string
	// Argument is what follows the name and "=", or nil if nothing does.
	Argument *Argument
	// Help is one line, for --help and for completion.
	Help string
	// WorksWith are the installers. With any other, the fix is left out, with a warning.
	WorksWith Installers

	// Edit changes the manifests. It is nil for a fix that does not.
	Edit func(Setting, *timeline.Helm, *edit.Script) error
	// BeforeDeployers is set if it corrects what tells the rights of a deployer. The others see deployers as hooks.
	BeforeDeployers bool
	// InWrappers is set if it also edits what a wrapper, such as a ManifestWork, holds.
	InWrappers bool
	// Renames is set if objects get other names, so that an upgrade without the fix would replace them.
	Renames bool

	// Enables is an ability that the installer uses only on request.
	Enables installer.Ability
	// Cures names a rule whose faults are dealt with during the deploy, and so are no findings.
	Cures string
}

// An Argument tells what a fix takes.
type Argument struct {
	Form, Example string
	Valid         func(string) bool
}

// Installers are those that have some abilities. The zero value is all installers.
type Installers struct {
	That installer.Ability
	// Named is what a user knows them as.
	Named string
}

// StandIn is `hookorder helm` alone.
var StandIn = Installers{installer.WritesToCluster, "`hookorder helm`"}

// A Setting is the release that a fix is made in.
type Setting struct {
	installer.Installer
	Owner copies.Owner
	Scale weight.Scale
	// Wrapped is set if the release is what a wrapper holds.
	Wrapped bool
	// Argument is the fix's own.
	Argument string
}

// Usage is the fix as a user writes it.
func (f *Fix) Usage() string {
	if f.Argument == nil {
		return f.Name
	}
	return f.Name + "=" + f.Argument.Form
}

// A Request is a fix that the user has asked for.
type Request struct {
	*Fix
	Value string // of its argument
}

// Requests are all that the user has asked for.
type Requests []Request

// Parse reads values of --fix. It returns each request once, in the order of the known fixes.
func Parse(values []string, known []*Fix) (Requests, error) {
	var requests Requests
	for _, value := range values {
		if value == "" {
			continue
		}
		request, err := parse(value, known)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(requests, request) {
			requests = append(requests, request)
		}
	}
	slices.SortStableFunc(requests, func(a, b Request) int { return slices.Index(known, a.Fix) - slices.Index(known, b.Fix) })
	return requests, nil
}

func parse(value string, known []*Fix) (Request, error) {
	name, argument, hasArgument := strings.Cut(value, "=")
	var usages []string
	for _, f := range known {
		switch {
		case f.Name != name, f.Argument == nil && hasArgument:
			usages = append(usages, f.Usage())
		case f.Argument != nil && !f.Argument.Valid(argument):
			return Request{}, fmt.Errorf("fix %q: write %s, such as %s=%s", value, f.Usage(), name, f.Argument.Example)
		default:
			return Request{f, argument}, nil
		}
	}
	return Request{}, fmt.Errorf("fix %q is not one of %s", value, strings.Join(usages, ", "))
}

// Has reports whether a fix is among the requests.
func (requests Requests) Has(f *Fix) bool {
	return slices.ContainsFunc(requests, func(r Request) bool { return r.Fix == f })
}

// For returns the requests that work with an installer, and those that do not.
func (requests Requests) For(i installer.Installer) (working, idle Requests) {
	for _, r := range requests {
		if i.Can(r.WorksWith.That) {
			working = append(working, r)
		} else {
			idle = append(idle, r)
		}
	}
	return working, idle
}

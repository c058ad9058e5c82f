// Package cure is what to do about a finding, as data: commands, flags and edits.
// A report puts it into words, and a test carries it out.
//
// It names only objects, annotations and flags, and never holds an object's data.
package cure

import "github.com/hookorder/hookorder/internal/release/manifest"

// A Cure is any one of its ways, or else all of its steps. The findings of one fault share one.
type Cure struct {
	Ways  []Action
	Steps []Action // changes to the chart
}

// By returns a cure that is any one of some ways.
func By(ways ...Action) *Cure { return &Cure{Ways: ways} }

// InChart returns a cure that is all of some changes to the chart.
func InChart(steps ...Action) *Cure { return &Cure{Steps: steps} }

// OrInChart adds such changes, for whoever takes none of the ways.
func (c *Cure) OrInChart(steps ...Action) *Cure { return &Cure{c.Ways, steps} }

// An Action is one of the types below.
type Action interface{ action() }

// The commands.
type (
	// StandIn is `hookorder helm`, with a fix if one is named.
	StandIn struct{ Fix string }
	// PostRenderer is the post-renderer under Helm 4, or `hookorder chart` under Helm 3.
	PostRenderer struct{}
	// Patch is `hookorder patch`, with a target if one is named.
	Patch struct{ Target string }
	// TakeOwnership is one upgrade of each live release with Helm's --take-ownership.
	TakeOwnership struct{}
	// Run is a command to run before the deploy, with what it does or costs.
	Run struct{ Command, Effect string }
)

// The flags.
type (
	// Fix is --fix with this value.
	Fix string
	// Replace is --fix immutable-field for this object.
	Replace string
	// Deployer is --deployer with this value.
	Deployer string
	// Target is --target, with a fix if one is named.
	Target struct{ Name, Fix string }
	// Without is Helm's command without these flags.
	Without []string
	// With is Helm's command with these flags, and what they do.
	With struct {
		Flags  []string
		Effect string
	}
)

// The edits.
type (
	// Annotate sets annotations on objects.
	Annotate struct {
		Objects     []Object
		Annotations []Annotation
	}
	// UseCopies changes each name of a copy's original to the copy's, in these objects and in the copies.
	UseCopies struct{ In []manifest.ID }
	// MakeOrdinary removes the hook annotations of objects.
	MakeOrdinary struct{ Objects []manifest.ID }
	// Grant adds a rule to a role of the account that the finding names, or else of the User.
	Grant struct {
		Group, Resource string
		Verbs           []string
		User            string
	}
)

// What takes a person's judgement.
type (
	// Advice is a change that cannot be spelled out, such as choosing a name.
	Advice string
	// Provided is an action for when a condition holds that the manifests do not show.
	Provided struct {
		Condition string
		Action
	}
)

// An Object is one of the release's, or a new copy of that under another name. No cure has a copy
// with its original's name: Argo CD deletes the live object with it, and kustomize refuses the two.
type Object struct {
	manifest.ID
	Copy bool
}

// An Annotation is a key and its value.
type Annotation struct{ Key, Value string }

func (StandIn) action()       {}
func (PostRenderer) action()  {}
func (Patch) action()         {}
func (TakeOwnership) action() {}
func (Fix) action()           {}
func (Replace) action()       {}
func (Deployer) action()      {}
func (Target) action()        {}
func (Without) action()       {}
func (With) action()          {}
func (Run) action()           {}
func (Annotate) action()      {}
func (UseCopies) action()     {}
func (MakeOrdinary) action()  {}
func (Grant) action()         {}
func (Advice) action()        {}

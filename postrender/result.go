package postrender

import (
	"cmp"
	"fmt"
	"io"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// A Result is what was written, changed and found. No field holds the data of
// Secrets.
type Result struct {
	Target   Target    `json:"target,omitempty"`
	Findings []Finding `json:"findings"`
	// Skipped names the rules that could not judge everything without a namespace.
	Skipped []string `json:"skipped,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Warnings tell what was left out, or asked for and not done.
	Warnings []string `json:"warnings,omitempty"`
	// Hookless is set by [Renderer.Check] if the input has no hooks.
	Hookless bool `json:"-"`
	// UnusedIgnores describe the ignores that silenced nothing in a check.
	UnusedIgnores []string `json:"-"`
	// Phases tell what the installer will create when. [Renderer.Check] leaves them out.
	Phases []Phase `json:"-"`

	rendered *engine.Result
}

// Manifests returns the repaired manifests.
func (r *Result) Manifests() string { return r.engineResult().Manifests() }

// WriteTo writes the repaired manifests without making a copy of them first.
func (r *Result) WriteTo(w io.Writer) (int64, error) { return r.engineResult().WriteTo(w) }

func (r *Result) engineResult() *engine.Result { return cmp.Or(r.rendered, &engine.Result{}) }

// A Severity says how bad a finding is.
type Severity string

// The severities, and the value of [Options.FailOn] that none reaches.
const (
	SeverityError   = Severity(check.Error)
	SeverityWarning = Severity(check.Warning)
	SeverityNote    = Severity(check.Note)
	SeverityNone    = Severity("none")
)

// An Object names an object of the release.
type Object struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (o Object) String() string { return o.Kind + "/" + o.Name }

// A Finding is a fault of the release.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"` // a sentence that starts with the object
	Fix      string   `json:"fix"`     // a long one stands in full only at the first finding that has it
	Object   Object   `json:"object"`
	Source   string   `json:"source"`          // the chart's template, if known
	Field    string   `json:"field,omitempty"` // of the object
	Line     int      `json:"line,omitempty"`  // of the object in the input
	// Fingerprint is the same wherever the fault moves, and however it is worded. Baselines match on it.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// The values of [Change.Action].
const (
	ActionAnnotate    = string(edit.MakeHook)
	ActionCopy        = string(edit.Copy)
	ActionDeployer    = string(edit.Deployer)
	ActionFix         = string(edit.Fix)
	ActionLowerWeight = string(edit.LowerWeight)
	ActionMove        = string(edit.Move)
	ActionOmit        = string(edit.Omit)
	ActionRewrite     = string(edit.Rewrite)
	ActionStage       = string(edit.Stage)
	ActionWave        = string(edit.Wave)
)

// A Change is one thing that was done to the release.
type Change struct {
	// Action is [ActionAnnotate] or one of the constants beside it.
	Action string `json:"action"`
	Object Object `json:"object"`
	Detail string `json:"detail"`
	// Field, of the object For, called for the change. Both are empty where no
	// one reference did.
	For   Object `json:"for,omitzero"`
	Field string `json:"field,omitempty"`
}

// A Phase is a run of objects that the installer creates in order.
type Phase struct {
	Name  string `json:"name"` // a hook event, "install" for the ordinary objects, "stage N", or such as "Sync wave -1"
	Steps []Step `json:"steps"`
}

// A Step is one object of a phase.
type Step struct {
	Object Object         `json:"object"`
	Weight *int           `json:"weight,omitempty"` // of a hook
	Policy []hooks.Policy `json:"deletePolicy,omitempty"`
	Copy   string         `json:"copy,omitempty"` // lasting, temporary or renamed, if it is a copy
}

// A FindingsError tells that findings reach [Options.FailOn].
type FindingsError struct {
	Findings []Finding // those that do
}

func (e *FindingsError) Error() string {
	first := e.Findings[0]
	text := fmt.Sprintf("%s: %s Fix: %s", first.Rule, first.Message, first.Fix)
	if more := len(e.Findings) - 1; more > 0 {
		text += fmt.Sprintf(" (and %d more)", more)
	}
	return text
}

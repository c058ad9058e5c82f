package postrender

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/manifest"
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

	manifests []string
	layouts   map[[2]string]check.Layout
}

// Layout returns one of its findings in pieces, for hookorder's own commands to print.
func (r *Result) Layout(f Finding) check.Layout {
	return r.layouts[[2]string{f.Fingerprint, f.Message}]
}

// Manifests returns the repaired manifests.
func (r *Result) Manifests() string { return strings.Join(r.manifests, "") }

// WriteTo writes the repaired manifests without making a copy of them first.
func (r *Result) WriteTo(w io.Writer) (int64, error) {
	out, size := bufio.NewWriterSize(w, 64<<10), 0
	for _, piece := range r.manifests {
		n, _ := out.WriteString(piece) // Flush returns the error
		size += n
	}
	err := out.Flush()
	return int64(size - out.Buffered()), err
}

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
	Fix      string   `json:"fix"`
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

func newResult(target Target, verdict check.Verdict) *Result {
	r := &Result{Target: target, Findings: make([]Finding, len(verdict.Findings)), Skipped: verdict.Skipped, layouts: map[[2]string]check.Layout{}}
	for i, f := range verdict.Findings {
		r.Findings[i] = Finding{
			Rule: f.Rule, Severity: Severity(f.Severity), Message: f.Object.String() + " " + f.Message, Fix: f.Fix.String(),
			Object: nameOf(f.Object.Object), Source: f.Object.Source, Field: f.Field.String(), Line: f.Object.Line, Fingerprint: f.Fingerprint(),
		}
		r.layouts[[2]string{r.Findings[i].Fingerprint, r.Findings[i].Message}] = f.Layout()
	}
	return r
}

func (r *Result) addOutcome(outcome *edit.Outcome) {
	r.Warnings, r.Changes = outcome.Warnings, make([]Change, len(outcome.Changes))
	for i, c := range outcome.Changes {
		r.Changes[i] = Change{Action: string(c.Action), Object: nameOf(c.Object), Detail: c.Detail}
		if c.Cause.From != nil {
			r.Changes[i].For, r.Changes[i].Field = nameOf(c.Cause.From.Object), c.Cause.Field.String()
		}
	}
}

func nameOf(o *manifest.Object) Object { return Object{o.Kind, o.Namespace, o.DisplayName()} }

// atLeast lists the severities that are at least as grave as each.
var atLeast = map[Severity][]Severity{
	SeverityError:   {SeverityError},
	SeverityWarning: {SeverityError, SeverityWarning},
	SeverityNote:    {SeverityError, SeverityWarning, SeverityNote},
}

// gate returns an error if findings are at least as grave as failOn.
func (r *Result) gate(failOn Severity) error {
	failing := atLeast[failOn]
	findings := slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return !slices.Contains(failing, f.Severity) })
	if len(findings) == 0 {
		return nil
	}
	return &FindingsError{findings}
}

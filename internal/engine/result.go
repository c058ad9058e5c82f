package engine

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// A Result is what was written, changed and found. It keeps no object alive, and
// only its manifests hold the data of Secrets.
type Result struct {
	Target   string
	Findings []Finding
	// Skipped names the rules that could not judge everything without a namespace.
	Skipped []string
	// Warnings tell what was left out, or asked for and not done.
	Warnings []string
	// PreviousHooksUnknown is set if the previous revision shows no hooks, and is taken to have had those of this one.
	PreviousHooksUnknown bool

	// Changes and Phases are set by [Render].
	Changes []Change
	Phases  []Phase

	// Hookless and UnusedIgnores are set by [Check].
	Hookless      bool
	UnusedIgnores []string

	manifests []string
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

// A Finding is a fault of the release. Its JSON is that of a baseline.
type Finding struct {
	Rule        string         `json:"rule"`
	Severity    check.Severity `json:"severity"`
	Message     string         `json:"message"` // a sentence that starts with the object
	Object      manifest.ID    `json:"object"`
	Source      string         `json:"source"`          // the chart's template, if known
	Field       string         `json:"field,omitempty"` // of the object
	Line        int            `json:"line,omitempty"`  // of the object in the input
	Fingerprint string         `json:"fingerprint,omitempty"`

	// Entry is the message as part of a list.
	Entry check.Entry `json:"-"`
	Cure  *cure.Cure  `json:"-"`
}

func findingsOf(verdict check.Verdict) []Finding {
	findings := make([]Finding, len(verdict.Findings))
	for i, f := range verdict.Findings {
		findings[i] = Finding{
			Rule: f.Rule, Severity: f.Severity, Message: f.Object.String() + " " + f.Message,
			Object: f.Object.ID(), Source: f.Object.Source, Field: f.Field.String(), Line: f.Object.Line,
			Fingerprint: f.Fingerprint(), Entry: f.Entry, Cure: f.Cure,
		}
	}
	return findings
}

// A Change is one thing that was done to the release.
type Change struct {
	Action edit.Action `json:"action"`
	Object manifest.ID `json:"object"`
	Detail string      `json:"detail"`
	// Field, of the object For, called for the change. Both are empty where no one reference did.
	For   manifest.ID `json:"for,omitzero"`
	Field string      `json:"field,omitempty"`
}

func changesOf(outcome *edit.Outcome) []Change {
	changes := make([]Change, len(outcome.Changes))
	for i, c := range outcome.Changes {
		changes[i] = Change{Action: c.Action, Object: c.Object.ID(), Detail: c.Detail}
		if c.Cause.From != nil {
			changes[i].For, changes[i].Field = c.Cause.From.ID(), c.Cause.Field.String()
		}
	}
	return changes
}

// A FindingsError tells that findings reach [Options.FailOn].
type FindingsError struct {
	Findings []Finding // those that do
}

func (e *FindingsError) Error() string {
	text := e.Findings[0].Rule + ": " + e.Findings[0].Message
	if more := len(e.Findings) - 1; more > 0 {
		text += fmt.Sprintf(" (and %d more)", more)
	}
	return text
}

// Add adds findings from a cluster, and returns a [*FindingsError] if any finding now reaches failOn.
func (r *Result) Add(findings []Finding, failOn check.Severity) error {
	r.Findings = slices.Concat(findings, r.Findings)
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return slices.Index(check.Severities(), a.Severity) - slices.Index(check.Severities(), b.Severity)
	})
	return r.gate(failOn)
}

// gate returns an error if findings are at least as grave as failOn.
func (r *Result) gate(failOn check.Severity) error {
	var failing []Finding
	for _, f := range r.Findings {
		if f.Severity.Reaches(failOn) {
			failing = append(failing, f)
		}
	}
	if len(failing) == 0 {
		return nil
	}
	return &FindingsError{failing}
}

// Judged returns findings from a cluster as those of any rule are returned: without what is ignored, or in the baseline.
func (o Options) Judged(findings []check.Finding) []Finding {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f check.Finding) bool { return check.Silenced(o.Ignore, f.Rule, f.Object) })
	return withoutBaseline(findingsOf(check.Verdict{Findings: findings}), o.Baseline)
}

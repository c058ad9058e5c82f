package standin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/preflight"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Preflight says what becomes of the preflight's findings.
type Preflight string

// The modes. The zero value is PreflightStop.
const (
	PreflightStop Preflight = "stop"
	PreflightWarn Preflight = "warn"
	PreflightOff  Preflight = "off"
)

// errRefused ends a deploy whose verdict has been told.
var errRefused = errors.New("the cluster would refuse it")

// preflight asks the cluster about some objects, and tells its verdict. The chart is nil unless Helm renders one.
func (d *deploy) preflight(ctx context.Context, objects *timeline.Helm, planned []journal.Action, chart *rendering) error {
	if d.settings.Preflight == PreflightOff {
		return nil
	}
	run := *d.rescuer.run
	run.Release = objects
	question := preflight.Deploy{Run: &run, Planned: planned, Mask: d.mask, AsLastInstaller: d.settings.AsLastInstaller}
	if chart != nil {
		question.Chart = chart
	}
	answer := preflight.Ask(ctx, question)
	if ctx.Err() != nil {
		return journal.ErrInterrupted
	}

	verdict := event.Verdict{Command: commandOf(run.Event), Changes: answer.Changes, Findings: d.refusals(answer.Findings, chart)}
	verdict.Stops = d.settings.Preflight != PreflightWarn && slices.ContainsFunc(verdict.Findings, d.stopsAt)
	d.allNew = answer.AllNew
	for _, line := range answer.Unchecked {
		d.unchecked = append(d.unchecked, "not checked beforehand: "+line)
	}
	if d.user.DryRun() {
		verdict.Notes = d.unchecked
	}
	hasInstalledCRDs := run.Event == hooks.PreInstall && !d.user.DryRun() && !d.user.On("skip-crds")
	if verdict.Stops && hasInstalledCRDs && len(chart.CRDs(ctx)) > 0 {
		verdict.Notes = append(verdict.Notes, "Helm has already installed the chart's crds/, and those stay")
	}
	d.tell(verdict)
	if verdict.Stops {
		d.isRefused.Store(true)
		return errRefused
	}
	return nil
}

func (d *deploy) stopsAt(f event.Refusal) bool {
	return f.Severity == check.Error || f.Severity.Reaches(d.settings.Options.FailOn)
}

func commandOf(first hooks.Event) string {
	if first == hooks.PreDelete {
		return "uninstall"
	}
	return strings.TrimPrefix(string(first), "pre-")
}

// refusals words the findings that are not ignored, and finds their templates.
func (d *deploy) refusals(findings []check.Finding, chart *rendering) []event.Refusal {
	var locator *source.Locator
	if chart != nil && chart.whole != nil {
		locator = chart.locator()
	}
	var refusals []event.Refusal
	for _, f := range findings {
		template, line := "", 0
		if locator != nil && f.Object.Source != "" && slices.Contains(chart.whole.Nodes, f.Object) {
			template, line = locator.Locate(f.Object.Source, f.Object.Line)
		}
		for _, worded := range wording.Findings(d.settings.Options.Judged([]check.Finding{f})) {
			worded.Line = 0 // of a text that no reader has
			refusals = append(refusals, event.Refusal{Finding: worded, Template: cmp.Or(template, f.Object.Source), TemplateLine: line})
		}
	}
	return refusals
}

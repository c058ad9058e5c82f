package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Deploy is what `hookorder helm` has said of one release, for a reader who was not at the terminal.
type Deploy struct {
	event.End
	// Outcome is "succeeded" or "failed".
	Outcome string `json:"outcome"`
	event.Summary
	Preflight event.Verdict `json:"preflight,omitzero"`
	Writes    []event.Write `json:"writes"`
	// Notices are the warnings and the stops that are no part of the summary.
	Notices []event.Notice `json:"notices,omitempty"`
}

// Add takes the next event.
func (d *Deploy) Add(e event.Event) {
	switch e := e.(type) {
	case event.Notice:
		if e.Level != event.Info {
			d.Notices = append(d.Notices, e)
		}
	case event.Write:
		d.Writes = append(d.Writes, e)
	case event.Verdict:
		d.Preflight = e
	case event.Summary:
		d.Summary = e
	case event.End:
		d.End, d.Outcome = e, "succeeded"
		if e.ExitStatus != 0 {
			d.Outcome = "failed"
		}
		// A program gets a list, and no null.
		d.Causes = append([]explain.Cause{}, d.Causes...)
		d.Writes = append([]event.Write{}, d.Writes...)
	}
}

// Alerts returns all that the user should not miss of a deploy: its warnings, the errors of its chart, and its summary.
func (r Report) Alerts() []Message {
	var messages []Message
	for _, warning := range r.Warnings() {
		messages = append(messages, Message{"warning: " + warning})
	}
	for _, release := range r.Releases {
		grave := slices.DeleteFunc(slices.Clone(release.Findings), func(f engine.Finding) bool { return f.Severity != check.Error })
		if len(grave) > 0 && r.Deploy.ExitStatus == 0 { // after a failure, the summary has those that matter
			messages = append(messages, ofFindings(wording.Findings(grave)))
		}
	}
	verdict := r.Deploy.Preflight
	verdict.Changes = nil
	messages = append(messages, Messages(verdict)...)
	for _, notice := range r.Deploy.Notices {
		if notice.Level != event.Note {
			messages = append(messages, Messages(notice)...)
		}
	}
	return append(messages, Messages(r.Deploy.Summary)...)
}

// DeploySummary writes a deploy as Markdown, for the summary of a step of GitHub Actions.
func (r Report) DeploySummary(w io.Writer) error {
	d := r.Deploy
	var out strings.Builder
	fmt.Fprintf(&out, "### hookorder: the %s of %s has %s\n\n", cell(d.Command), cell(d.Namespace+"/"+d.Release), d.Outcome)
	alerts := r.Alerts()
	if len(alerts) == 0 {
		out.WriteString("Helm's error is in the step's log.\n\n")
	}
	for _, message := range alerts {
		out.WriteString(markdown(message))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// markdown returns a message as a paragraph and a list, with any log as a block of code.
func markdown(message Message) string {
	text := prose(message[0]) + "\n\n"
	for lines := message[1:]; len(lines) > 0; {
		isLog := strings.HasPrefix(lines[0], logMark)
		count := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, logMark) != isLog })
		if count < 0 {
			count = len(lines)
		}
		if isLog { // each line starts with the mark, so none can close the block
			text += "```text\n" + indented("", lines[:count]) + "```\n"
		} else {
			for _, line := range lines[:count] {
				text += "- " + prose(line) + "\n"
			}
		}
		text, lines = text+"\n", lines[count:]
	}
	return text
}

// prose keeps a line text, but for what stands between backticks. That becomes code, in which nothing has a meaning.
func prose(line string) string {
	parts := strings.Split(Plain(line), "`")
	if len(parts)%2 == 0 || strings.Contains(line, "``") {
		return cell(line)
	}
	for i := 0; i < len(parts); i += 2 {
		parts[i] = cell(parts[i])
	}
	return strings.Join(parts, "`")
}

package report

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/release/check"
)

// ofVerdict ends with the refusals, so that they are the last lines of a deploy that they stop.
func ofVerdict(v event.Verdict) []Message {
	var messages []Message
	for _, line := range slices.Concat(v.Changes, v.Notes) {
		messages = append(messages, Message{line})
	}
	var refusals Message
	for _, f := range v.Findings {
		lines := ofRefusal(f)
		if v.Stops && f.Severity == check.Error {
			refusals = append(refusals, lines...)
			continue
		}
		warning := Message{"warning: " + lines[0]}
		for _, line := range lines[1:] {
			warning = append(warning, line[len(indent):])
		}
		messages = append(messages, warning)
	}
	if !v.Stops {
		return messages
	}
	untouched := "No hook has run, and no revision is recorded."
	if v.Command == "uninstall" {
		untouched = "No hook has run, and nothing is deleted."
	}
	if len(refusals) == 0 {
		return append(messages, Message{fmt.Sprintf("these warnings stop the %s, as --fail-on asks. %s", v.Command, untouched)})
	}
	headline := fmt.Sprintf("the cluster would refuse this %s. %s", v.Command, untouched)
	return append(messages, append(Message{headline}, refusals...))
}

const indent = "  "

func ofRefusal(f event.Refusal) []string {
	object := f.Object.String()
	switch {
	case f.TemplateLine > 0:
		object += fmt.Sprintf(" (%s:%d)", f.Template, f.TemplateLine)
	case f.Template != "":
		object += " (" + f.Template + ")"
	}
	lines := []string{fmt.Sprintf("%s %s [%s]", object, f.Entry.Heading, f.Rule)}
	for _, row := range f.Entry.Lines() {
		lines = append(lines, indent+row)
	}
	return append(lines, indent+"fix: "+f.Fix)
}

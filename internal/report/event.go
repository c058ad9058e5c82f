package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Message is a line, and the lines that are indented below it.
type Message []string

// Messages returns an event as text. Progress has none, since only a terminal shows it.
func Messages(e event.Event) []Message {
	switch e := e.(type) {
	case event.Notice:
		lines := slices.Clone(e.Lines)
		if e.Level == event.Note || e.Level == event.Warning {
			lines[0] = string(e.Level) + ": " + lines[0]
		}
		return []Message{lines}
	case event.Write:
		return []Message{{e.Verb + " " + e.What}}
	case event.Trouble:
		return []Message{append(ofCause(e.Cause, e.Later), e.Next...)}
	case event.LogLine:
		return []Message{{e.Object + " | " + e.Line}}
	case event.Summary:
		return ofSummary(e)
	}
	return nil
}

// AsText returns a sink that hands each message to a function.
func AsText(show func(Message)) event.Sink {
	return func(e event.Event) {
		for _, message := range Messages(e) {
			show(message)
		}
	}
}

// Progress returns the line that a terminal shows during a wait, or "" after it.
func Progress(p event.Progress) string {
	if len(p.Objects) == 0 {
		return ""
	}
	return fmt.Sprintf("waiting %s for %s", p.For.Truncate(time.Second), firstFew(p.Objects))
}

// ofCause shortens the log of a cause that is not the first.
func ofCause(c explain.Cause, later bool) Message {
	const few = 5
	log := c.Log
	if later {
		log = log[max(0, len(log)-few):]
	}
	message := append(Message{c.Headline()}, c.Texts()...)
	for _, line := range log {
		message = append(message, "| "+line)
	}
	return message
}

// ofSummary starts with the causes, and ends with the next step.
func ofSummary(s event.Summary) []Message {
	var messages []Message
	var others []string
	for i, c := range s.Causes {
		if i < event.MostShown {
			messages = append(messages, ofCause(c, i > 0))
		} else {
			others = append(others, c.Object())
		}
	}
	if len(others) > 0 {
		messages = append(messages, Message{"also in trouble: " + firstFew(slices.Compact(others))})
	}
	rest := slices.Concat(ofFindings(s.Findings), s.Notes, s.Next)
	if len(messages) > 0 {
		messages[len(messages)-1] = append(messages[len(messages)-1], rest...)
	} else if len(rest) > 0 {
		messages = []Message{rest}
	}
	return messages
}

func ofFindings(findings []wording.Finding) []string {
	var lines []string
	said := map[string]bool{}
	for _, f := range findings {
		if fault := f.Rule + f.Object.String(); !said[fault] && len(said) < event.MostShown {
			said[fault] = true
			lines = append(lines, fmt.Sprintf("check finds %s: %s", f.Rule, f.Message), "fix: "+f.Fix)
		}
	}
	return lines
}

// firstFew words the first few of many names.
func firstFew(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

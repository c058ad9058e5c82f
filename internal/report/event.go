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

// Messages returns an event as text, with each cause in full. Progress has none, since only a terminal shows it.
func Messages(e event.Event) []Message { return new(Transcript).Messages(e) }

// logMark starts a line of a container's log.
const logMark = "| "

// A Transcript words the events of one run. It knows which causes the reader can still see.
type Transcript struct {
	// Lines is how many have been written so far, by anybody.
	Lines int
	shown map[string]shownCause
}

type shownCause struct {
	explain.Cause
	line int
}

// screen is how many lines back a reader is taken to see.
const screen = 50

// Messages returns the next event as text.
func (t *Transcript) Messages(e event.Event) []Message {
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
		if t.shown == nil {
			t.shown = map[string]shownCause{}
		}
		t.shown[e.Key] = shownCause{e.Cause, t.Lines}
		return []Message{ofCause(e)}
	case event.LogLine:
		return []Message{{e.Object + " | " + e.Line}}
	case event.Verdict:
		return ofVerdict(e)
	case event.Summary:
		messages, rest := t.ofSummary(e)
		if len(rest) > 0 {
			messages = append(messages, rest)
		}
		return messages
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

func headline(t event.Trouble) string {
	if t.Warning {
		return "warning: " + t.Headline()
	}
	return t.Headline()
}

// ofCause shortens the log of a cause that is not the first.
func ofCause(t event.Trouble) Message {
	const few = 5
	log := t.Log
	if t.Later {
		log = log[max(0, len(log)-few):]
	}
	message := append(Message{headline(t)}, t.Texts()...)
	for _, line := range log {
		message = append(message, logMark+line)
	}
	return append(message, t.Next...)
}

// ofSummary starts with the causes, and ends with the next step. rest is the lines that stand below no cause.
func (t *Transcript) ofSummary(s event.Summary) (messages []Message, rest Message) {
	messages = t.ofCauses(s.Causes, false)
	rest = slices.Concat(ofFindings(s.Findings), s.Notes, s.Next)
	if len(messages) == 1 && len(s.Warnings) == 0 {
		return []Message{append(messages[0], rest...)}, nil
	}
	return append(messages, t.ofCauses(s.Warnings, true)...), rest
}

func (t *Transcript) ofCauses(causes []explain.Cause, areWarnings bool) []Message {
	var messages []Message
	var others []string
	for i, c := range causes {
		trouble := event.Trouble{Cause: c, Later: i > 0 || areWarnings, Warning: areWarnings}
		switch {
		case i >= event.MostShown:
			others = append(others, c.Object())
		case t.isInSight(c):
			messages = append(messages, append(Message{headline(trouble) + ": see above"}, c.Next...))
		default:
			messages = append(messages, ofCause(trouble))
		}
	}
	messages = slices.CompactFunc(messages, slices.Equal) // two causes may have one headline
	if len(others) > 0 {
		messages = append(messages, Message{"also in trouble: " + firstFew(slices.Compact(others))})
	}
	return messages
}

// isInSight reports whether a cause has been shown not long ago, and has nothing new.
func (t *Transcript) isInSight(c explain.Cause) bool {
	shown, wasShown := t.shown[c.Key]
	isSame := len(shown.Detail) == len(c.Detail) && slices.Equal(shown.Log, c.Log)
	return wasShown && isSame && t.Lines-shown.line < screen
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

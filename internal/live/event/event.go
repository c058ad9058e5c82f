// Package event is all that a deploy says, as values. One [Sink] masks them, and gives them to the terminal and the reports.
package event

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Sink takes events. It may be called concurrently.
type Sink func(Event)

// An Event is one of the types of this file.
type Event interface{ event() }

// A Notice is a fact, and perhaps some lines on what to do about it.
type Notice struct {
	Level Level    `json:"level"`
	Lines []string `json:"lines"`
}

// A Level tells how much a notice matters.
type Level string

// The levels.
const (
	Info    Level = ""
	Note    Level = "note"
	Warning Level = "warning"
	// Stop is why hookorder itself ends the deploy.
	Stop Level = "stop"
)

// A Write is a change that hookorder has made in the cluster, or would make.
type Write struct {
	// Verb is in the form that fits: "created", or "would create".
	Verb string `json:"verb"`
	What string `json:"what"`
}

// A Trouble is a cause that has been found while the deploy goes on.
type Trouble struct {
	explain.Cause
	// Later is set for all but the first, whose logs are kept short.
	Later bool
	// Warning is set if it is no cause itself, and may explain one.
	Warning bool
}

// A LogLine is the latest line of a hook that is still at work.
type LogLine struct{ Object, Line string }

// A Progress tells what is waited for, or with no objects that the wait is over.
type Progress struct {
	Objects []string
	For     time.Duration
}

// MostShown is how many causes a summary gives in full.
const MostShown = 3

// A Summary tells why a release is in trouble, and what to do.
type Summary struct {
	Causes []explain.Cause `json:"causes"`
	// Warnings are what is amiss, though Helm would not wait for it.
	Warnings []explain.Cause   `json:"warnings,omitempty"`
	Findings []wording.Finding `json:"findings,omitempty"`
	// Notes tell what Helm has recorded of a failure, and what could not be seen.
	Notes []string `json:"notes,omitempty"`
	// Next tells what state the release is in, and what to do.
	Next []string `json:"next,omitempty"`
}

// A Verdict is what the preflight has found. Its texts have been masked as they were read.
type Verdict struct {
	// Command is "install", "upgrade", "rollback" or "uninstall".
	Command string `json:"command"`
	// Stops is set if the command goes no further.
	Stops    bool      `json:"stops"`
	Findings []Refusal `json:"-"` // a report lists them with all others
	// Changes tell a dry run what Helm would do.
	Changes []string `json:"changes,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// A Refusal is a finding of the preflight, with the template and the line of its object as far as they are known.
type Refusal struct {
	wording.Finding
	Template     string
	TemplateLine int
}

// An End is the last event of a command on one release.
type End struct {
	Release    string `json:"release"`
	Namespace  string `json:"namespace"`
	Command    string `json:"command"`
	DryRun     bool   `json:"dryRun,omitempty"`
	ExitStatus int    `json:"exitStatus"`
}

func (End) event()      {}
func (Notice) event()   {}
func (Write) event()    {}
func (Trouble) event()  {}
func (LogLine) event()  {}
func (Progress) event() {}
func (Summary) event()  {}
func (Verdict) event()  {}

// Say tells a fact.
func (s Sink) Say(format string, args ...any) {
	s(Notice{Info, []string{fmt.Sprintf(format, args...)}})
}

// Warn tells of something that was asked for and not done, or that may do harm.
func (s Sink) Warn(format string, args ...any) {
	s(Notice{Warning, []string{fmt.Sprintf(format, args...)}})
}

// Fail tells why the deploy cannot go on.
func (s Sink) Fail(err error) { s(Notice{Stop, strings.Split(err.Error(), "\n")}) }

// Masked returns a sink that first hides the values of Secrets. Causes and logs have been masked as they were read.
func (s Sink) Masked(m *mask.Mask) Sink {
	hide := func(lines []string) []string {
		lines = slices.Clone(lines)
		for i, line := range lines {
			lines[i] = m.Hide(line)
		}
		return lines
	}
	return func(e Event) {
		switch e := e.(type) {
		case Notice:
			s(Notice{e.Level, hide(e.Lines)})
		case Write:
			s(Write{e.Verb, m.Hide(e.What)})
		case Summary:
			e.Notes, e.Next = hide(e.Notes), hide(e.Next)
			s(e)
		default:
			s(e)
		}
	}
}

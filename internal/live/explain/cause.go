package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Cause is the end of the chain from one awaited object.
type Cause struct {
	Kind    *Kind
	Awaited Awaited
	// Key is the same for one cause, whichever pod has it and however often.
	Key string
	// Detail is a few lines, the first of which is the cause itself.
	Detail []Line
	// Gist is the first of them with no word of a container's, once it has been masked.
	Gist string
	// Next is what to do about it.
	Next   []string
	Passes Passing
	// Quiet is set if a healthy deploy may show it too. It is then told only after a failure.
	Quiet bool
	// Failed is set once the object will not try again.
	Failed bool
	// Related are other objects of the release that have a part in it.
	Related []string

	// Pod stands for all of the Pods that have it.
	Pod  *core.Pod
	Pods int
	// Container is where its log is, or nil. Whoever can read that fills in Log.
	Container *Container
	Log       []string
}

// A Line is our own text, and perhaps a quotation that follows it. That may hold a Secret
// of the pod's, so it is shown only once it has been masked and made part of the text.
type Line struct {
	Text, Quote string
	// FromLog is set if the line is nothing but a container's own words.
	FromLog bool
}

// A Passing tells by what a cause can go away.
type Passing int

// The ways.
const (
	ByItself Passing = iota
	// ByOthers is for a crash or a missing Secret, which another part of the release may cure once it has started.
	ByOthers
	ByPerson
)

// cause starts one with its first line.
func cause(format string, args ...any) Cause { return Cause{}.and(format, args...) }

// and adds a line.
func (c Cause) and(format string, args ...any) Cause {
	c.Detail = append(slices.Clip(c.Detail), Line{Text: fmt.Sprintf(format, args...)})
	return c
}

// andAll adds some lines.
func (c Cause) andAll(lines []string) Cause {
	for _, line := range lines {
		c = c.and("%s", line)
	}
	return c
}

// quoting ends the last line with a quotation.
func (c Cause) quoting(quote string) Cause {
	c.Detail[len(c.Detail)-1].Quote = quote
	return c
}

// keyed sets what tells the cause from others of its kind, and by what it can pass.
func (c Cause) keyed(key string, passes Passing) Cause {
	c.Key, c.Passes = key, passes
	return c
}

// quietIf sets [Cause.Quiet].
func (c Cause) quietIf(quiet bool) Cause {
	c.Quiet = quiet
	return c
}

// Then adds a next step.
func (c Cause) Then(format string, args ...any) Cause {
	c.Next = append(slices.Clip(c.Next), fmt.Sprintf(format, args...))
	return c
}

func one(c Cause) []Cause { return []Cause{c} }

// Headline says which object is in which kind of trouble.
func (c Cause) Headline() string {
	title := c.Object()
	if c.Awaited.Hook != "" {
		title += " (" + string(c.Awaited.Hook) + " hook)"
	}
	switch {
	case c.Failed:
		return title + " failed"
	case c.Kind.AtWork && c.Awaited.Hook != "":
		return title + " is still running"
	case c.Kind.Crash && c.Awaited.Ends():
		return title + " has failed, and is tried again"
	case c.Pods > 1 && !c.Awaited.Ends():
		return fmt.Sprintf("%s %s (%d pods)", title, c.Kind.Says, c.Pods)
	}
	return title + " " + c.Kind.Says
}

// Object names the object in trouble. An error of the installer's may not tell which that is.
func (c Cause) Object() string {
	if c.Awaited.Type == (kube.Kind{}) {
		return "an object of " + c.Awaited.Name
	}
	return c.Awaited.String()
}

// Texts returns the detail, without any quotation that has not been masked.
func (c Cause) Texts() []string {
	texts := make([]string, len(c.Detail))
	for i, line := range c.Detail {
		texts[i] = line.Text
	}
	return texts
}

// MarshalJSON writes what the manual shows of a cause.
func (c Cause) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Object   string      `json:"object"`
		Hook     hooks.Event `json:"hook,omitempty"`
		Reason   string      `json:"reason"`
		Detail   []string    `json:"detail"`
		Pods     int         `json:"pods,omitempty"`
		Log      []string    `json:"log,omitempty"`
		Headline string      `json:"headline"`
		Next     []string    `json:"next,omitempty"`
	}{c.Object(), c.Awaited.Hook, c.Kind.Reason, c.Texts(), c.Pods, c.Log, c.Headline(), c.Next})
}

// Ranked puts first the causes that others may follow from. A claim that holds up a pod is not told twice.
func Ranked(causes []Cause) []Cause {
	held := map[string]bool{}
	for _, c := range causes {
		for _, object := range c.Related {
			held[object] = held[object] || object != c.Object()
		}
	}
	causes = slices.DeleteFunc(causes, func(c Cause) bool { return held[c.Object()] })
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(a.Kind.Rank, b.Kind.Rank) })
	return causes
}

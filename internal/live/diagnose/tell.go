package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// This file decides what a watch says while the deploy goes on, and when.

const (
	// settled is how long a cause must last before it is printed. Many pass at once, and a
	// failure that ends the run is told by the summary.
	settled = 1200 * time.Millisecond
	// slow is the same for what any start may show: a failing probe, a container at work, an address on its way.
	slow = 3500 * time.Millisecond
	// calm is the least time between two lines of a hook's log.
	calm = 10 * time.Second
	// mostTold is how many causes are printed during a run.
	mostTold = 4
)

// A teller remembers what a watch has said.
type teller struct {
	histories map[string]*history // by the key of their cause
	causes    int                 // how many have been told
	blindness map[string]bool

	awaited      kube.Ref // the first of what is waited for
	awaitedSince time.Time
}

// A history is that of one cause.
type history struct {
	first, last, told time.Time
	line              string // of the log, as last told
	hopelessSince     time.Time
	// helpedAt is when something else was last on its way that may cure it.
	helpedAt time.Time
	restarts int32 // when it began to look hopeless
}

// tellCauses tells each cause that has settled, once.
func (w *Watch) tellCauses() {
	for _, c := range w.causes() {
		h := w.see(c)
		wait := settled
		if c.Kind.Usual {
			wait = slow
		}
		current := time.Since(w.troubleOf(c.Awaited).at) <= settled/2
		// A failed hook ends the run. At an ordinary Job, Helm 3 looks again for a minute.
		endsTheRun := c.Failed && c.Awaited.Hook != ""
		switch {
		case c.Quiet:
			h.first = time.Now()
		case time.Since(h.first) < wait || endsTheRun || !current:
		case c.Kind.AtWork:
			w.tellLatestLine(c, h)
		case h.told.IsZero():
			w.tellOnce(c, h)
		}
	}
	if len(w.troubles) > 0 || time.Since(w.began) > settled {
		w.tellBlindness()
	}
}

// see notes that a cause is there now, and returns its history.
func (w *Watch) see(c explain.Cause) *history {
	now, h := time.Now(), w.teller.histories[c.Key]
	if h == nil {
		h = &history{first: now}
		w.teller.histories[c.Key] = h
	} else if now.Sub(h.last) > 2*settled+calm { // it had gone, and is back
		h.first, h.hopelessSince = now, time.Time{}
	}
	h.last = now
	return h
}

func (w *Watch) tellBlindness() {
	for _, line := range w.Blindness() {
		what, _, _ := strings.Cut(line, ",")
		if !w.teller.blindness[what] {
			w.deploy.Tell(event.Notice{Level: event.Note, Lines: []string{line}})
		}
		w.teller.blindness[what] = true
	}
}

func (w *Watch) tellOnce(c explain.Cause, h *history) {
	h.told = time.Now()
	w.teller.causes++
	if w.teller.causes == mostTold+1 {
		w.deploy.Tell.Say("more is in trouble. To see it all: hookorder why %s %s", w.x.revision.Name, w.setting.Command.Place(w.x.revision.Namespace))
	}
	if w.teller.causes > mostTold {
		return
	}
	if c.Kind.Crash {
		w.x.AttachLog(&c, calm)
	}
	w.deploy.Tell(event.Trouble{Cause: c, Later: w.teller.causes > 1})
	if !c.Kind.AtWork && len(w.warnings) == 0 {
		w.tellWarnings()
	}
}

// tellWarnings tells what may explain the causes, and keeps that for after a rollback.
func (w *Watch) tellWarnings() {
	w.warnings = w.x.warnings(w.causes(), true)
	for _, warning := range w.warnings[:min(len(w.warnings), event.MostShown)] {
		w.deploy.Tell(event.Trouble{Cause: warning, Warning: true})
	}
}

// tellLatestLine shows a container's latest line when that has changed.
func (w *Watch) tellLatestLine(c explain.Cause, h *history) {
	first := h.told.IsZero()
	if !first && (time.Since(h.told) < calm || c.Awaited.Hook == "") {
		return
	}
	line := w.x.AttachLog(&c, calm/2).Last
	switch {
	case first:
		c.Log = slices.DeleteFunc([]string{line}, func(line string) bool { return line == "" })
		w.tellOnce(c, h)
	case line != h.line:
		h.told = time.Now()
		w.deploy.Tell(event.LogLine{Object: c.Object(), Line: line})
	}
	h.line = line
}

// tellProgress tells what is waited for, and since when. Each hook is a wait of its own, and all workloads are one.
func (w *Watch) tellProgress(waiting []explain.Awaited) {
	var progress event.Progress
	var wait kube.Ref
	for _, a := range waiting {
		name := a.String()
		wait = kube.Ref{Name: "the workloads"}
		if a.Hook != "" {
			name, wait = fmt.Sprintf("%s (%s hook)", a.Ref, a.Hook), a.Ref
		}
		progress.Objects = append(progress.Objects, name)
	}
	if wait != w.teller.awaited {
		w.teller.awaited, w.teller.awaitedSince = wait, time.Now()
	}
	progress.For = time.Since(w.teller.awaitedSince)
	if time.Since(w.began) >= time.Second {
		w.deploy.Tell(progress)
	}
}

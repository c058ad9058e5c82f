package journal

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// An Action is one step of a rescue.
type Action struct {
	Op Op
	// Verb and Text make the line that the user reads, such as "created" and
	// "Secret/shop early". An action with no verb is not worth a line.
	Verb Verb
	Text string
	// Vital is set if the run must stop when the action fails. Else a failure is a warning.
	Vital bool
}

// An Op is what an action does. This package has all there are.
type Op interface {
	perform(context.Context, *Journal) error
}

// A Verb is a word in the forms that a dry run and a real one need.
type Verb struct{ Plain, Past string }

// The verbs.
var (
	Adds      = Verb{"add", "added"}
	Corrects  = Verb{"correct", "corrected"}
	Creates   = Verb{"create", "created"}
	Deletes   = Verb{"delete", "deleted"}
	Ends      = Verb{"end", "ended"}
	Grows     = Verb{"grow", "grew"}
	Replaces  = Verb{"replace", "replaced"}
	Marks     = Verb{"mark", "marked"}
	TakesBack = Verb{"take back", "took back"}
	Updates   = Verb{"update", "updated"}
)

// Writes reports whether any of the actions changes the cluster.
func Writes(actions []Action) bool {
	return slices.ContainsFunc(actions, func(a Action) bool { return !Is[Wait](a) && !Is[remark](a) })
}

// Is reports whether an action has one type of operation.
func Is[T Op](a Action) bool {
	_, is := a.Op.(T)
	return is
}

type remark event.Notice

// Say is the action that only tells the user something.
func Say(lines ...string) Action { return Action{Op: remark{event.Info, lines}} }

// Sayf is [Say] for one line.
func Sayf(format string, args ...any) Action { return Say(fmt.Sprintf(format, args...)) }

// Note is [Say] for what may matter later.
func Note(lines ...string) Action { return Action{Op: remark{event.Note, lines}} }

// Warnf tells of something that may do harm.
func Warnf(format string, args ...any) Action {
	return Action{Op: remark{event.Warning, []string{fmt.Sprintf(format, args...)}}}
}

// Refuse is the action that ends the run.
func Refuse(lines ...string) Action { return Action{Op: remark{event.Stop, lines}, Vital: true} }

func (r remark) perform(_ context.Context, j *Journal) error {
	if r.Level == event.Stop && !j.DryRun {
		return Stop(r.Lines...)
	}
	if r.Level == event.Stop {
		r.Lines = append([]string{"would stop: " + r.Lines[0]}, r.Lines[1:]...)
	}
	j.tell(event.Notice(r))
	return nil
}

// Wait waits until something is so.
type Wait struct {
	// For is what the user is told. It may be "".
	For   string
	Until func(context.Context) bool
	// Fails, unless it is nil, returns why that can never be any more.
	Fails func() error
	// What earlier waits of the run have taken counts towards the limit, unless it starts afresh.
	Limit  time.Duration
	Afresh bool
	// Otherwise is why the run stops when the time is up. If it is nil, the run goes on.
	Otherwise error
}

func (w Wait) perform(ctx context.Context, j *Journal) error {
	const first = 100 * time.Millisecond
	start, left := time.Now(), w.Limit
	if !w.Afresh {
		left -= j.waited
		defer func() { j.waited += time.Since(start) }()
	}
	bounded, cancel := context.WithTimeout(ctx, max(left, time.Second))
	defer cancel()
	for pause := first; !w.Until(bounded); pause = min(pause+pause/2, time.Second) {
		switch {
		case w.Fails != nil && w.Fails() != nil:
			return w.Fails()
		case j.IsLost():
			return ErrLost
		case pause == first && w.For != "":
			j.tell.Say("waiting for %s", w.For)
		}
		switch {
		case time.Since(start) < left && kube.Sleep(bounded, pause):
			continue
		case ctx.Err() != nil:
			return ErrInterrupted
		case w.Otherwise != nil:
			return w.Otherwise
		}
		j.tell.Warn("gave up waiting for %s after %s; Helm goes on", cmp.Or(w.For, "the cluster"), w.Limit)
		break
	}
	return nil
}

// Changed returns the existing objects that the actions change or delete.
func Changed(actions []Action) map[kube.Ref]bool {
	changed := map[kube.Ref]bool{}
	for _, a := range actions {
		switch op := a.Op.(type) {
		case Update:
			changed[kube.RefOf(op.Live)] = true
		case SetKeys:
			changed[kube.RefOf(op.Live)] = true
		case Retract:
			changed[kube.RefOf(op.Live)] = true
		case Delete:
			changed[kube.RefOf(op.Live)] = true
		}
	}
	return changed
}

// Package journal performs the actions that rescues return, and notes what it has
// added so that it can be taken back. No other package writes to a cluster.
package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// ErrInterrupted tells that a signal has ended the run.
var ErrInterrupted = errors.New("interrupted")

// A Journal makes the writes of one run on one release.
type Journal struct {
	// Run tells this run from every other, in marks and in the Lease.
	Run string
	// DryRun has each write described, and none made.
	DryRun bool

	tell   event.Sink
	reader *kube.Reader
	writer *kube.Writer
	lease  *lease

	mutex sync.Mutex
	// waited is the time that waits have used up of the limit that they share.
	waited  time.Duration
	entries []*Entry
}

// New starts a journal for a release.
func New(cluster *kube.Cluster, release, run string, tell event.Sink) *Journal {
	return &Journal{
		Run: run, tell: tell, reader: cluster.Reader(), writer: cluster.Writer(),
		lease: newLease(LeaseRef(cluster.Namespace, release)),
	}
}

// Perform carries out actions in order, until a vital one fails. Once another run has the Lease, it writes nothing.
func (j *Journal) Perform(ctx context.Context, actions ...Action) error {
	for _, a := range actions {
		if ctx.Err() != nil {
			return ErrInterrupted
		} else if j.IsLost() {
			return ErrLost
		}
		if err := j.perform(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) perform(ctx context.Context, a Action) error {
	if j.DryRun && !Is[remark](a) {
		if a.Verb != (Verb{}) {
			j.tell(event.Write{Verb: "would " + a.Verb.Plain, What: a.Text})
		}
		return nil
	}
	err := a.Op.perform(ctx, j)
	switch {
	case errors.Is(err, errNothingToDo):
	case err == nil && a.Verb != (Verb{}):
		j.tell(event.Write{Verb: a.Verb.Past, What: a.Text})
	case err == nil:
	case ctx.Err() != nil:
		return ErrInterrupted
	case a.Vital && a.Verb == (Verb{}):
		return err
	case a.Vital:
		return fmt.Errorf("cannot %s %s: %w", a.Verb.Plain, a.Text, err)
	case a.Verb != (Verb{}):
		j.tell.Warn("cannot %s %s: %v", a.Verb.Plain, a.Text, err)
	}
	return nil
}

// errNothingToDo is what an operation returns if somebody has got ahead of it.
var errNothingToDo = errors.New("nothing to do")

// Grace is how long a write or a clean-up may go on after a signal.
const Grace = 5 * time.Second

// Linger returns a context that ends [Grace] after another, counted from now at the earliest.
// It lets a write that is under way finish, and keeps a silent server from holding the process.
func Linger(ctx context.Context) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		kube.Sleep(lingering, Grace)
		cancel()
	})
	return lingering, func() { stop(); cancel() }
}

// write sends a request, again if it fails for a passing reason.
func write(ctx context.Context, request func(context.Context) error) error {
	lingering, cancel := Linger(ctx)
	defer cancel()
	return kube.Retry(ctx, func() error { return request(lingering) })
}

// Stop returns an error of several lines, for the user.
func Stop(lines ...string) error { return errors.New(strings.Join(lines, "\n")) }

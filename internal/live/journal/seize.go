package journal

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// slowWrites is how many of our own writes' durations a holder gets on top of the patience. One
// whose writes are as slow doubles its timeout until a renewal gets through, which takes about three.
const slowWrites = 4

// Seize takes another run's Lease, if that is not renewed for so long. Its age proves
// nothing, since clocks differ. Of several runs that try at once, one succeeds.
type Seize struct {
	Holder   *Holder
	Patience time.Duration
	// Takeover is set if the run goes on to change the holder's work. Doubt stops only such a run.
	Takeover bool
	// Made is the pending record that the Lease goes on naming, in case this run dies too. It may be nil.
	Made *record.Revision
}

func (s Seize) perform(ctx context.Context, j *Journal) error {
	l, patience := j.lease, s.Patience
	l.inTurn(ctx, func() { patience += (slowWrites * l.latency).Truncate(time.Second) })
	j.tell.Say("another run has locked %s; waiting up to %s to see whether it is alive", l.release(), patience)
	for start := time.Now(); time.Since(start) < patience; {
		if !kube.Sleep(ctx, renewInterval/2) {
			return ErrInterrupted
		}
		live, err := j.reader.Get(ctx, l.ref)
		switch {
		case err != nil:
			return s.inDoubt(ctx, j, fmt.Errorf("%s cannot be read: %w", l.ref, err))
		case live == nil && s.Made == nil:
			return s.afterHolder(ctx, j)
		case live == nil || live.GetResourceVersion() != s.Holder.Lease.GetResourceVersion():
			return j.errBusy()
		}
	}
	if s.Made != nil {
		l.name(s.Made.Version, s.Made.UID)
	}
	err := ErrInterrupted
	l.inTurn(ctx, func() {
		l.passed = s.Holder.Lease.GetResourceVersion()
		err = j.take(ctx, s.Holder.Lease)
	})
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return s.afterConflict(ctx, j)
	case err != nil && s.Made != nil:
		return fmt.Errorf("taking %s: %w", l.ref, err)
	}
	return nil // its holder is dead, whether or not we may write it
}

// afterHolder takes a Lease that its holder has given up.
func (s Seize) afterHolder(ctx context.Context, j *Journal) error {
	holder, doubt := j.Lock(ctx)
	if doubt != nil {
		return s.inDoubt(ctx, j, doubt)
	} else if holder != nil {
		return j.errBusy()
	}
	return nil
}

// afterConflict tells a rival's write from our own, whose answer was lost.
func (s Seize) afterConflict(ctx context.Context, j *Journal) error {
	asked := time.Now()
	live, _ := j.reader.Get(ctx, j.lease.ref)
	if live == nil || !j.holds(live) {
		return j.errBusy()
	}
	j.lease.inTurn(ctx, func() { j.keep(live, asked) })
	return nil
}

func (s Seize) inDoubt(ctx context.Context, j *Journal, doubt error) error {
	if s.Takeover {
		return fmt.Errorf("%w on %s, for all that can be told: %w", ErrAtWork, j.lease.release(), doubt)
	}
	j.lease.inTurn(ctx, func() { j.lease.passed = s.Holder.Lease.GetResourceVersion() })
	j.tell.Warn("going on without the lock: %v", doubt)
	return nil
}

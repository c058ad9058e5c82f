package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// The Lease keeps two runs from working on one release at once, and its heartbeat tells a dead run from
// a slow one. Helm's own guard, the pending record, comes only after the early writes, and never expires.

const (
	renewInterval = time.Second
	// Abandoned is how long a Lease must go unrenewed before another run may take it. It is the
	// same in every release of hookorder.
	Abandoned = 6 * renewInterval

	revisionAnnotation = "hookorder/revision"
	recordAnnotation   = "hookorder/record"
)

// ErrAtWork tells that the release is not free.
var ErrAtWork = errors.New("another run is at work")

// ErrLost tells that another run has taken this one for dead.
var ErrLost = errors.New("another run has taken over the release, since this one had stopped answering: it changes nothing more")

// LeaseRef names a release's Lease.
func LeaseRef(namespace, release string) kube.Ref {
	return kube.Lease.Named(namespace, leasePrefix+release)
}

const leasePrefix = "hookorder."

// A Holder is another run's Lease, as it was read.
type Holder struct{ Lease *kube.Object }

func (h *Holder) time(field string) time.Time {
	t, _ := time.Parse(time.RFC3339Nano, kube.Text(h.Lease, "spec", field))
	return t
}

// Renewed returns the last heartbeat, by the holder's clock.
func (h *Holder) Renewed() time.Time { return h.time("renewTime") }

// Made reports whether a record is the work of the holder's Helm.
func (h *Holder) Made(r *record.Revision) bool {
	annotations := h.Lease.GetAnnotations()
	if annotations[revisionAnnotation] != strconv.Itoa(r.Version) {
		return false
	} else if uid := annotations[recordAnnotation]; uid != "" {
		return uid == string(r.UID)
	}
	// The run died between Helm's writing the record and our seeing it. Both times are then by one clock.
	at := r.Info.LastDeployed.Time
	return at.After(h.time("acquireTime")) && at.Before(h.Renewed().Add(renewInterval))
}

type lease struct {
	ref kube.Ref
	// lost ends when another run has taken over.
	lost context.Context
	lose context.CancelFunc
	// annotations are what the next write says of the run.
	annotations atomic.Pointer[map[string]string]

	beating   context.Context
	stop      context.CancelFunc // ends the heartbeat
	heartbeat sync.Once

	// turn is held during each request, and guards the rest. It is a channel, so that one can give up waiting for it.
	turn chan struct{}
	held *kube.Object // nil while the run has no Lease
	// wanted is set while the run should have the Lease, and cannot create it, as for lack of its namespace.
	wanted bool
	// checked is when the run last knew that nobody had taken over.
	checked time.Time
	// latency is how long the last write took, answered or not.
	latency time.Duration
	// passed is the resourceVersion of another run's Lease that this run has gone on beside.
	passed string
}

func newLease(ref kube.Ref) *lease {
	l := &lease{ref: ref, turn: make(chan struct{}, 1)}
	l.lost, l.lose = context.WithCancel(context.Background())
	l.beating, l.stop = context.WithCancel(context.Background())
	l.name(0, "")
	return l
}

// name sets which revision the run is for and, once that is known, which record.
func (l *lease) name(revision int, record types.UID) {
	l.annotations.Store(&map[string]string{revisionAnnotation: strconv.Itoa(revision), recordAnnotation: string(record)})
}

// inTurn calls a function once no request is under way, unless the context ends first.
func (l *lease) inTurn(ctx context.Context, use func()) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		use()
	case <-ctx.Done():
	}
}

func (l *lease) release() string { return l.ref.Name[len(leasePrefix):] }

// Lost ends once the heartbeat finds that another run has taken over.
func (j *Journal) Lost() context.Context { return j.lease.lost }

// IsLost reports whether that has happened.
func (j *Journal) IsLost() bool { return j.lease.lost.Err() != nil }

func (j *Journal) errBusy() error {
	return fmt.Errorf("%w on %s: try again when it has ended", ErrAtWork, j.lease.release())
}

// Lock takes the Lease if there is none, and else returns its holder. Where it cannot be written, the run
// goes on without. The error is a doubt: another run may hold the Lease, and it cannot be read.
func (j *Journal) Lock(ctx context.Context) (holder *Holder, doubt error) {
	doubt = ErrInterrupted
	j.lease.inTurn(ctx, func() { holder, doubt = j.lock(ctx) })
	return holder, doubt
}

func (j *Journal) lock(ctx context.Context) (*Holder, error) {
	l := j.lease
	if l.held != nil || j.IsLost() {
		return nil, nil
	}
	var createErr error
	if !j.DryRun {
		if createErr = j.take(ctx, l.ref.New()); createErr == nil {
			return nil, nil
		}
	}
	// That ours was refused does not show that nobody holds it.
	asked := time.Now()
	live, err := j.reader.Get(ctx, l.ref)
	switch {
	case err != nil && apierrors.IsAlreadyExists(createErr):
		return nil, fmt.Errorf("%s exists, and cannot be read: %v", l.ref, err) //nolint:errorlint // this is more than a lack of rights
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", l.ref, err)
	case live == nil && (apierrors.IsNotFound(createErr) || kube.Passing(createErr)):
		l.wanted = true
		j.startHeartbeat()
		return nil, nil
	case live == nil || live.GetResourceVersion() == l.passed:
		return nil, nil
	case j.holds(live): // the answer to an earlier try was lost
		j.keep(live, asked)
		return nil, nil
	}
	return &Holder{live}, nil
}

func (j *Journal) holds(live *kube.Object) bool {
	return kube.Text(live, "spec", "holderIdentity") == j.Run
}

func (j *Journal) take(ctx context.Context, o *kube.Object) error {
	o = j.acquired(o)
	return write(ctx, func(ctx context.Context) error { return j.send(ctx, o) })
}

// send makes one write of the Lease: a create, unless it has been read from the cluster.
func (j *Journal) send(ctx context.Context, o *kube.Object) error {
	start, send := time.Now(), j.writer.Update
	if o.GetResourceVersion() == "" {
		send = j.writer.Create
	}
	held, err := send(ctx, o)
	j.lease.latency = time.Since(start)
	if err == nil {
		j.keep(held, start)
	}
	return err
}

func (j *Journal) acquired(o *kube.Object) *kube.Object {
	o = j.stamped(o)
	_ = unstructured.SetNestedField(o.Object, kube.Text(o, "spec", "renewTime"), "spec", "acquireTime")
	return o
}

func (j *Journal) stamped(o *kube.Object) *kube.Object {
	o = o.DeepCopy()
	_ = unstructured.SetNestedField(o.Object, j.Run, "spec", "holderIdentity")
	_ = unstructured.SetNestedField(o.Object, time.Now().UTC().Format(metav1.RFC3339Micro), "spec", "renewTime")
	o.SetAnnotations(*j.lease.annotations.Load())
	return o
}

// keep notes that the Lease is this run's. An answer holds for the time of its request: the run may have been frozen since.
func (j *Journal) keep(held *kube.Object, asked time.Time) {
	l := j.lease
	l.held, l.wanted, l.checked = held, false, asked
	j.startHeartbeat()
}

// Unlock gives up the Lease. One that stays is taken for abandoned.
func (j *Journal) Unlock(ctx context.Context) {
	l := j.lease
	l.stop()
	l.inTurn(ctx, func() {
		mayHold := l.held != nil || l.wanted // a create that was cut short may have been stored
		l.held, l.wanted = nil, false
		if !mayHold || j.IsLost() {
			return
		}
		// A renewal that was cut short may still change it.
		for range conflictTries {
			if err := kube.Retry(ctx, func() error { return j.deleteOwn(ctx) }); !apierrors.IsConflict(err) {
				return
			}
		}
	})
}

func (j *Journal) deleteOwn(ctx context.Context) error {
	live, err := j.reader.Get(ctx, j.lease.ref)
	if live == nil || !j.holds(live) {
		return err
	}
	return j.writer.DeleteUnchanged(ctx, live)
}

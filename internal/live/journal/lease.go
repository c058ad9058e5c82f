package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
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
	ref  kube.Ref
	lost chan struct{}

	mutex    sync.Mutex   // held during each request
	held     *kube.Object // nil while the run has no Lease
	renewed  time.Time
	revision int
	record   types.UID
	stop     context.CancelFunc // ends the heartbeat
}

func (l *lease) isLost() bool {
	select {
	case <-l.lost:
		return true
	default:
		return false
	}
}

// Lost is closed once the heartbeat finds that another run has taken over.
func (j *Journal) Lost() <-chan struct{} { return j.lease.lost }

// IsLost reports whether that has happened.
func (j *Journal) IsLost() bool { return j.lease.isLost() }

func (j *Journal) errBusy() error {
	return fmt.Errorf("%w on %s: try again when it has ended", ErrAtWork, j.lease.ref.Name[len(leasePrefix):])
}

// Lock takes the Lease if there is none, and else returns its holder. Where it
// cannot be written, as without the right or the namespace, the run goes on without.
func (j *Journal) Lock(ctx context.Context) *Holder {
	l := &j.lease
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.held != nil || l.isLost() {
		return nil
	}
	if !j.DryRun {
		if err := j.take(ctx, l.ref.New(), j.writer.Create); !apierrors.IsAlreadyExists(err) {
			return nil
		}
	}
	live, _ := j.reader.Get(ctx, l.ref)
	if live == nil {
		return nil
	} else if j.holds(live) { // the answer to an earlier try was lost
		j.keep(live)
		return nil
	}
	return &Holder{live}
}

func (j *Journal) holds(live *kube.Object) bool {
	return kube.Text(live, "spec", "holderIdentity") == j.Run
}

func (j *Journal) take(ctx context.Context, o *kube.Object, send func(context.Context, *kube.Object) (*kube.Object, error)) error {
	o = j.stamped(o)
	_ = unstructured.SetNestedField(o.Object, kube.Text(o, "spec", "renewTime"), "spec", "acquireTime")
	return write(ctx, func(ctx context.Context) error {
		held, err := send(ctx, o)
		if err == nil {
			j.keep(held)
		}
		return err
	})
}

func (j *Journal) stamped(o *kube.Object) *kube.Object {
	o = o.DeepCopy()
	_ = unstructured.SetNestedField(o.Object, j.Run, "spec", "holderIdentity")
	_ = unstructured.SetNestedField(o.Object, time.Now().UTC().Format(metav1.RFC3339Micro), "spec", "renewTime")
	o.SetAnnotations(map[string]string{revisionAnnotation: strconv.Itoa(j.lease.revision), recordAnnotation: string(j.lease.record)})
	return o
}

// keep starts the heartbeat.
func (j *Journal) keep(held *kube.Object) {
	l := &j.lease
	if l.held, l.renewed = held, time.Now(); l.stop != nil {
		return
	}
	var beating context.Context
	beating, l.stop = context.WithCancel(context.Background())
	go func() {
		for kube.Sleep(beating, renewInterval) {
			l.mutex.Lock()
			j.renew(beating)
			l.mutex.Unlock()
		}
	}()
}

// renew writes the Lease. A failure ends nothing, unless it shows that another run has been there.
func (j *Journal) renew(ctx context.Context) {
	l := &j.lease
	if l.held == nil || l.isLost() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, Abandoned/2)
	defer cancel()
	held, err := j.writer.Update(ctx, j.stamped(l.held))
	if err == nil {
		j.keep(held)
		return
	} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return
	}
	switch live, err := j.reader.Get(ctx, l.ref); {
	case err != nil:
	case live != nil && j.holds(live):
		l.held = live
	case live != nil || time.Since(l.renewed.Round(0)) > Abandoned: // by the wall clock, which runs on while a laptop sleeps
		close(l.lost)
	default: // deleted by hand, or with its namespace
		_ = j.take(ctx, l.ref.New(), j.writer.Create)
	}
}

// Name writes into the Lease which revision the run is for and, once that is known, which record.
func (j *Journal) Name(ctx context.Context, revision int, record types.UID) {
	l := &j.lease
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.revision, l.record = revision, record
	j.renew(ctx)
}

// Confirm makes sure that a run which has been frozen still has its Lease.
func (j *Journal) Confirm(ctx context.Context) {
	l := &j.lease
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Since(l.renewed.Round(0)) > Abandoned/2 {
		j.renew(ctx)
	}
}

// Unlock gives up the Lease. One that stays is taken for abandoned.
func (j *Journal) Unlock(ctx context.Context) {
	l := &j.lease
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.stop != nil {
		l.stop()
	}
	if l.held != nil && !l.isLost() {
		_ = kube.Retry(ctx, func() error {
			live, err := j.reader.Get(ctx, l.ref)
			if live != nil && j.holds(live) {
				err = j.writer.DeleteUnchanged(ctx, live)
			}
			return err
		})
	}
	l.held = nil
}

// Seize takes another run's Lease, if that is not renewed for so long. Its age proves
// nothing, since clocks differ. Of several runs that try at once, one succeeds.
type Seize struct {
	Holder   *Holder
	Patience time.Duration
	// Made is the pending record that the Lease goes on naming, in case this run dies too. It may be nil.
	Made *record.Revision
}

func (s Seize) perform(ctx context.Context, j *Journal) error {
	l := &j.lease
	j.say(fmt.Sprintf("another run has locked %s; waiting up to %s to see whether it is alive", l.ref.Name[len(leasePrefix):], s.Patience))
	for start := time.Now(); time.Since(start) < s.Patience; {
		if !kube.Sleep(ctx, min(renewInterval/2, s.Patience)) {
			return ErrInterrupted
		}
		live, err := j.reader.Get(ctx, l.ref)
		switch {
		case err != nil:
			return fmt.Errorf("reading %s: %w", l.ref, err)
		case live == nil && s.Made == nil && j.Lock(ctx) == nil:
			return nil
		case live == nil || live.GetResourceVersion() != s.Holder.Lease.GetResourceVersion():
			return j.errBusy()
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if s.Made != nil {
		l.revision, l.record = s.Made.Version, s.Made.UID
	}
	switch err := j.take(ctx, s.Holder.Lease, j.writer.Update); {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		return j.errBusy()
	case err != nil && s.Made != nil:
		return fmt.Errorf("taking %s: %w", l.ref, err)
	}
	return nil
}

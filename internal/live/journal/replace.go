package journal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// This file has the writes of a replacement. Each goes by what it finds, so a later run can repeat any of them.

// Save stores a replacement's Secret.
type Save struct{ Secret *kube.Object }

func (s Save) perform(ctx context.Context, j *Journal) error {
	return write(ctx, func(ctx context.Context) error {
		_, err := j.writer.Create(ctx, s.Secret)
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		if live, _ := j.reader.Get(ctx, kube.RefOf(s.Secret)); maps.Equal(kube.Data(live), kube.Data(s.Secret)) {
			return nil // an earlier try was stored
		}
		return err
	})
}

// Discard deletes that Secret.
type Discard struct{ Secret kube.Ref }

func (d Discard) perform(ctx context.Context, j *Journal) error {
	live, err := j.reader.Get(ctx, d.Secret)
	if live == nil {
		return cmp.Or(err, errNothingToDo)
	}
	return Delete{Live: live}.perform(ctx, j)
}

// Swap deletes a StatefulSet without its pods and claims, and creates its replacement, which adopts them.
type Swap struct {
	record.Replacement
	// Limit is how long the old one may take to go.
	Limit time.Duration
}

// creator is the field manager that creates a replacement. An object that still has it has not got its old managers back.
const creator = "hookorder"

func (s Swap) perform(ctx context.Context, j *Journal) error {
	const pause = 50 * time.Millisecond
	ctx, stop := Linger(ctx) // a signal must not leave the pods without their controller
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, s.Limit)
	defer cancel()
	for {
		isDone, err := s.advance(ctx, j)
		isOvertaken := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		switch {
		case isDone || (err != nil && !isOvertaken):
			return err
		case j.IsLost():
			return ErrLost
		case !kube.Sleep(ctx, pause):
			return fmt.Errorf("it has not ended within %s", s.Limit)
		}
	}
}

// advance makes the next write.
func (s Swap) advance(ctx context.Context, j *Journal) (isDone bool, err error) {
	live, err := j.reader.Get(ctx, kube.RefOf(s.Object))
	switch {
	case err != nil:
		return false, err
	case live == nil:
		return false, write(ctx, func(ctx context.Context) error {
			_, err := j.writer.As(creator).Create(ctx, s.Fresh())
			return err
		})
	case live.GetUID() != s.Object.GetUID() && !slices.ContainsFunc(live.GetManagedFields(), isCreator):
		return true, nil
	case live.GetUID() != s.Object.GetUID():
		return false, Patch{s.withOldManagers(live)}.perform(ctx, j)
	case live.GetDeletionTimestamp() != nil: // until the garbage collector has let its pods go
		return false, nil
	case s.IsOutdatedBy(live):
		return false, errChanged
	}
	return false, write(ctx, func(ctx context.Context) error { return j.writer.Orphan(ctx, live) })
}

func isCreator(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == creator }

// withOldManagers returns the patch that gives each field back to its manager. Else Helm 4's next apply would conflict with us.
func (s Swap) withOldManagers(live *kube.Object) *kube.Object {
	entries := s.Object.GetManagedFields()
	for _, entry := range live.GetManagedFields() {
		isKnown := slices.ContainsFunc(entries, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation && old.Subresource == entry.Subresource
		})
		if !isKnown {
			entries = append(entries, entry)
		}
	}
	entries = slices.DeleteFunc(entries, isCreator)
	if len(entries) == 0 { // the server takes an empty list for no change, and one empty entry for none
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	patch := kube.RefOf(live).New()
	patch.SetResourceVersion(live.GetResourceVersion())
	patch.SetManagedFields(entries)
	return patch
}

// Grow gives a claim a larger size, and never a smaller one.
type Grow struct{ Patch *kube.Object }

func (g Grow) perform(ctx context.Context, j *Journal) error {
	live, err := j.reader.Get(ctx, kube.RefOf(g.Patch))
	if live == nil {
		return cmp.Or(err, errNothingToDo)
	}
	if size := SizeOf(live); size.Cmp(SizeOf(g.Patch)) >= 0 {
		return errNothingToDo
	}
	return Patch{g.Patch}.perform(ctx, j)
}

// SizeOf returns what a claim asks for.
func SizeOf(claim *kube.Object) resource.Quantity {
	return kube.As[core.PersistentVolumeClaim](claim).Spec.Resources.Requests[core.ResourceStorage]
}

// Swaps reports whether the actions replace an object.
func Swaps(actions []Action, object kube.Ref) bool {
	return slices.ContainsFunc(actions, func(a Action) bool {
		swap, is := a.Op.(Swap)
		return is && kube.RefOf(swap.Object) == object
	})
}

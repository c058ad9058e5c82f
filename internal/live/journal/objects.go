package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// An Entry is an early write that has been made, or may have been.
type Entry struct {
	Ref kube.Ref
	// UID is "" if the answer to a create was lost. Only the mark then tells whose the object is.
	UID types.UID
	// Before is what was there, or nil if the write created the object.
	Before *kube.Object
	// Added are the keys that it gained, with the values that this run gave them.
	Added Keys
	run   string
}

// Wrote reports whether a live object is the one that the entry is about, and no later one of its name.
func (e Entry) Wrote(live *kube.Object) bool {
	return live != nil && (live.GetUID() == e.UID || e.UID == "" && MarkOf(live).Run == e.run)
}

// Unchanged reports whether a key that the write added still has its value, and no other writer.
func (e Entry) Unchanged(live *kube.Object, key Key) bool {
	value, present := KeysOf(live)[key]
	// The API server fills in an ExternalSecret's entries.
	return present && (value == e.Added[key] || key.Field == external) && !KeyHasOtherWriter(live, key)
}

// Entries returns the early writes so far, in their order.
func (j *Journal) Entries() []Entry {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	entries := make([]Entry, len(j.entries))
	for i, e := range j.entries {
		entries[i] = *e
	}
	return entries
}

// note comes before the write, whose answer may never arrive.
func (j *Journal) note(ref kube.Ref, before *kube.Object, added Keys) *Entry {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	e := &Entry{Ref: ref, Before: before, Added: added, run: j.Run}
	if before != nil {
		e.UID = before.GetUID()
	}
	j.entries = append(j.entries, e)
	return e
}

// Create makes an object if it is absent.
type Create struct {
	Object *kube.Object
	Mark   Mark
}

func (c Create) perform(ctx context.Context, j *Journal) error {
	o, ref := c.Object.DeepCopy(), kube.RefOf(c.Object)
	c.Mark.Run, c.Mark.Created = j.Run, true
	c.Mark.putOn(o)
	e := j.note(ref, nil, KeysOf(o))
	return write(ctx, func(ctx context.Context) error {
		created, err := j.writer.Apply(ctx, o, copies.OnlyIfAbsent)
		if apierrors.IsConflict(err) { // an earlier try may have been stored
			if live, _ := j.reader.Get(ctx, ref); e.Wrote(live) {
				created, err = live, nil
			}
		}
		if err == nil {
			e.UID = created.GetUID()
		}
		return err
	})
}

// Namespace makes the release's namespace if it is absent, and takes the Lease in it. It is never taken back.
type Namespace struct{ Object *kube.Object }

func (n Namespace) perform(ctx context.Context, j *Journal) error {
	err := write(ctx, func(ctx context.Context) error {
		_, err := j.writer.Apply(ctx, n.Object, copies.OnlyIfAbsent)
		return err
	})
	if apierrors.IsConflict(err) || apierrors.IsForbidden(err) { // if we may not, it may be there all the same
		err = errNothingToDo
	}
	if holder, _ := j.Lock(ctx); holder != nil {
		return j.errBusy()
	}
	return err
}

// Update gives new content to an object that Helm has never applied.
type Update struct {
	Object, Live *kube.Object
	Mark         Mark
	// Replaceable lets the object be deleted and created again if the API server will not change it.
	Replaceable bool
}

func (u Update) perform(ctx context.Context, j *Journal) error {
	o := u.Object.DeepCopy()
	u.Mark.putOn(o)
	j.note(kube.RefOf(o), u.Live, nil)
	err := j.whileUnchanged(ctx, u.Live, func(ctx context.Context, live *kube.Object) error {
		_, err := j.writer.Apply(ctx, o, live.GetResourceVersion())
		return err
	})
	if u.Replaceable && isImmutable(err) {
		if err = (Retract{u.Live}).perform(ctx, j); err == nil {
			err = Create{u.Object, u.Mark}.perform(ctx, j)
		}
	}
	return err
}

// conflictTries is how often a write is sent that others keep getting ahead of.
const conflictTries = 5

var errChanged = errors.New("somebody else has just changed it")

// whileUnchanged repeats a write that a controller got ahead of, as long as the
// object is the same one, with the same mark, and nobody has put anything in it.
func (j *Journal) whileUnchanged(ctx context.Context, live *kube.Object, request func(context.Context, *kube.Object) error) error {
	for try := 1; ; try++ {
		err := write(ctx, func(ctx context.Context) error { return request(ctx, live) })
		if !apierrors.IsConflict(err) || try == conflictTries {
			return err
		}
		now, _ := j.reader.Get(ctx, kube.RefOf(live))
		if now == nil || now.GetUID() != live.GetUID() || !slices.Contains([]string{MarkOf(live).Run, j.Run}, MarkOf(now).Run) {
			return err
		}
		sameKeys := maps.Equal(KeysOf(now), KeysOf(live))
		if writer := OtherWriter(now); writer != "" && (writer != OtherWriter(live) || !sameKeys) {
			return errChanged
		}
		live = now
	}
}

func isImmutable(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsInvalid(err) && (strings.Contains(status.Error(), "immutable") || strings.Contains(status.Error(), "cannot change"))
}

// Retract deletes what hookorder has created, unless somebody else has written it since it was read.
type Retract struct{ Live *kube.Object }

func (r Retract) perform(ctx context.Context, j *Journal) error {
	return j.whileUnchanged(ctx, r.Live, j.writer.DeleteUnchanged)
}

// Delete removes that very object.
type Delete struct {
	Live *kube.Object
	// Orphan leaves its pods, for their logs.
	Orphan bool
}

func (d Delete) perform(ctx context.Context, j *Journal) error {
	policy := map[bool]metav1.DeletionPropagation{true: metav1.DeletePropagationOrphan}[d.Orphan]
	return write(ctx, func(ctx context.Context) error {
		return j.writer.Delete(ctx, d.Live, cmp.Or(policy, metav1.DeletePropagationBackground))
	})
}

// Patch changes some fields of an object.
type Patch struct{ Fields *kube.Object }

// patchFor starts a patch of that very object, and no later one of its name.
func patchFor(live *kube.Object) Patch {
	fields := kube.RefOf(live).New()
	fields.SetUID(live.GetUID())
	return Patch{fields}
}

func (p Patch) perform(ctx context.Context, j *Journal) error {
	return write(ctx, func(ctx context.Context) error {
		_, err := j.writer.Merge(ctx, p.Fields)
		return err
	})
}

// Expire returns the action that makes a Job or a Pod fail at once. Deleting it would not do: Helm 3 takes that for a success.
func Expire(hook *kube.Object) Action {
	patch := patchFor(hook)
	_ = unstructured.SetNestedField(patch.Fields.Object, int64(1), "spec", "activeDeadlineSeconds")
	return Action{Op: patch, Verb: Ends, Text: kube.RefOf(hook).String(), Vital: true}
}

// Amend replaces one of Helm's records, unless that changes between its reading and its writing.
type Amend struct {
	// Prepare reads the record and returns it changed, or nil if there is nothing to do.
	Prepare func(context.Context) (*kube.Object, error)
}

func (a Amend) perform(ctx context.Context, j *Journal) error {
	amended, err := a.Prepare(ctx)
	if amended == nil || err != nil {
		return cmp.Or(err, errNothingToDo)
	}
	return write(ctx, func(ctx context.Context) error {
		_, err := j.writer.Update(ctx, amended)
		if !apierrors.IsConflict(err) {
			return err
		} else if live, _ := j.reader.Get(ctx, kube.RefOf(amended)); live != nil && kube.Text(live, "data", "release") == kube.Text(amended, "data", "release") {
			return nil // an earlier try was stored
		}
		return ErrAtWork
	})
}

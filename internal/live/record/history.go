package record

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A History is the revisions of one release at one moment.
type History struct {
	Name, Namespace string
	Entries         []Entry // the oldest first; there may be none

	store  Store
	mutex  sync.Mutex
	loaded map[int]*Revision
}

// Last returns the latest entry, which is zero if there is none.
func (h *History) Last() Entry {
	if len(h.Entries) == 0 {
		return Entry{}
	}
	return h.Entries[len(h.Entries)-1]
}

// Latest returns the last entry with one of the statuses, which is zero if there is none.
func (h *History) Latest(statuses ...release.Status) Entry {
	for _, e := range slices.Backward(h.Entries) {
		if slices.Contains(statuses, e.Status) {
			return e
		}
	}
	return Entry{}
}

// Base returns the entry with whose objects Helm compares an upgrade.
func (h *History) Base() Entry { return cmp.Or(h.Latest(release.StatusDeployed), h.Last()) }

// IsWhole reports whether no record has been pruned.
func (h *History) IsWhole() bool { return len(h.Entries) == h.Last().Version }

// Load reads a revision, once.
func (h *History) Load(ctx context.Context, version int) (*Revision, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.loaded[version] == nil {
		revision, err := h.store.Load(ctx, h.Namespace, h.Name, version)
		if err != nil {
			return nil, err
		}
		h.loaded[version] = revision
	}
	return h.loaded[version], nil
}

// ForUpgrade returns what Helm renders an upgrade from: the base for its values, and the last revision for its number.
func (h *History) ForUpgrade(ctx context.Context) ([]helm.Release, error) {
	var revisions []helm.Release
	for _, version := range slices.Compact([]int{h.Base().Version, h.Last().Version}) {
		revision, err := h.Load(ctx, version)
		if err != nil {
			return nil, err
		}
		withoutObjects := revision.Release
		withoutObjects.Manifest, withoutObjects.Hooks = "", nil
		revisions = append(revisions, withoutObjects)
	}
	return revisions, nil
}

// LastGood returns the latest revision that has succeeded, or nil.
func (h *History) LastGood(ctx context.Context) *Revision {
	for _, entry := range slices.Backward(h.Entries) {
		if entry.Status != release.StatusDeployed && entry.Status != release.StatusSuperseded {
			continue
		}
		if revision, err := h.Load(ctx, entry.Version); err == nil && !revision.HasFailed() {
			return revision
		}
	}
	return nil
}

// Before returns the revision before one, or nil if there is none that can be read.
func (h *History) Before(ctx context.Context, version int) *Revision {
	for _, e := range slices.Backward(h.Entries) {
		if e.Version < version {
			revision, _ := h.Load(ctx, e.Version)
			return revision
		}
	}
	return nil
}

// Objects returns those of a revision, with its hooks.
func (h *History) Objects(ctx context.Context, version int) (*timeline.Helm, error) {
	revision, err := h.Load(ctx, version)
	if err != nil {
		return nil, err
	}
	return revision.Timeline()
}

// Shows reports whether something is true of a revision that can be read.
func (h *History) Shows(ctx context.Context, is func(*Revision) bool) bool {
	return slices.ContainsFunc(h.Entries, func(e Entry) bool {
		revision, err := h.Load(ctx, e.Version)
		return err == nil && is(revision)
	})
}

// Proves reports whether something is true of each revision from a number on. One that cannot be read counts against it.
func (h *History) Proves(ctx context.Context, from int, is func(*Revision) bool) bool {
	return !slices.ContainsFunc(h.Entries, func(e Entry) bool {
		if e.Version < from {
			return false
		}
		revision, err := h.Load(ctx, e.Version)
		return err != nil || !is(revision)
	})
}

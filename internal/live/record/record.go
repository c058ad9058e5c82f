// Package record reads the revisions that Helm has stored, and prepares changes
// to them for the journal to write.
package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Store is where Helm keeps its records. Those in Secrets and ConfigMaps are
// read from the cluster. Any others are read through Helm, and cannot be changed.
type Store struct {
	cluster *kube.Reader
	command helm.Command
	driver  string
	kind    kube.Kind // zero for another driver
}

// NewStore returns the store that HELM_DRIVER names.
func NewStore(cluster *kube.Reader, command helm.Command) Store {
	driver := command.Getenv("HELM_DRIVER")
	kinds := map[string]kube.Kind{"": kube.Secret, "secret": kube.Secret, "secrets": kube.Secret, "configmap": kube.ConfigMap, "configmaps": kube.ConfigMap}
	return Store{cluster, command, driver, kinds[driver]}
}

// ThroughHelm returns the same store, read through Helm. That may work when our own requests do not.
func (s Store) ThroughHelm() Store {
	s.kind = kube.Kind{}
	return s
}

// Changeable returns why the records cannot be changed, or nil.
func (s Store) Changeable() error {
	if s.kind == (kube.Kind{}) {
		return fmt.Errorf("HELM_DRIVER is %s, and hookorder can change only records in Secrets or ConfigMaps", s.driver)
	}
	return nil
}

// An Entry is what is known of a revision without reading its payload.
type Entry struct {
	Version int
	Status  release.Status
	// UID and Created are zero for another driver. Created is by the cluster's clock, in whole seconds.
	UID     types.UID
	Created time.Time
}

func entryOf(o *kube.Object) Entry {
	version, _ := strconv.Atoi(o.GetLabels()["version"])
	return Entry{version, release.Status(o.GetLabels()["status"]), o.GetUID(), o.GetCreationTimestamp().Time}
}

func (s Store) query(namespace, name string) kube.Query {
	selector := labels.Set{"owner": "helm"}
	if name != "" {
		selector["name"] = name
	}
	return kube.Query{Type: s.kind, Namespace: namespace, Labels: selector.String(), MetadataOnly: true}
}

func (s Store) history(namespace, name string, entries []Entry) *History {
	slices.SortFunc(entries, func(a, b Entry) int { return a.Version - b.Version })
	return &History{Name: name, Namespace: namespace, Entries: entries, store: s, loaded: map[int]*Revision{}}
}

func (s Store) helmIn(namespace string) helm.Command {
	return s.command.Without("namespace").With("namespace", namespace)
}

// History lists a release's revisions.
func (s Store) History(ctx context.Context, namespace, name string) (*History, error) {
	var entries []Entry
	if s.Changeable() != nil {
		revisions, err := s.helmIn(namespace).History(ctx, name)
		for _, r := range revisions {
			entries = append(entries, Entry{Version: r.Revision, Status: r.Status})
		}
		return s.history(namespace, name, entries), err
	}
	records, err := s.cluster.List(ctx, s.query(namespace, name))
	for _, o := range records {
		entries = append(entries, entryOf(o))
	}
	return s.history(namespace, name, entries), err
}

// Histories lists the releases of a namespace, or for "" of all.
func (s Store) Histories(ctx context.Context, namespace string) ([]*History, error) {
	var histories []*History
	if s.Changeable() != nil {
		listed, err := s.helmIn(namespace).List(ctx, namespace == "")
		for _, l := range listed {
			h, historyErr := s.History(ctx, l.Namespace, l.Name)
			histories, err = append(histories, h), errors.Join(err, historyErr)
		}
		return histories, err
	}
	records, err := s.cluster.List(ctx, s.query(namespace, ""))
	entries := map[helm.Listing][]Entry{}
	for _, o := range records {
		of := helm.Listing{Name: o.GetLabels()["name"], Namespace: o.GetNamespace()}
		entries[of] = append(entries[of], entryOf(o))
	}
	for of, list := range entries {
		histories = append(histories, s.history(of.Namespace, of.Name, list))
	}
	slices.SortFunc(histories, func(a, b *History) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return histories, err
}

// Follow calls changed with a revision's number whenever its record is written, until the context ends.
func (s Store) Follow(ctx context.Context, namespace, name string, changed func(version int)) {
	if s.Changeable() != nil {
		for kube.Sleep(ctx, 3*time.Second) {
			if h, err := s.History(ctx, namespace, name); err == nil {
				changed(h.Last().Version)
			}
		}
		return
	}
	s.cluster.Follow(ctx, s.query(namespace, name), kube.Follower{
		Listed: func(records []*kube.Object, _ error) {
			for _, o := range records {
				changed(entryOf(o).Version)
			}
		},
		Changed: func(o *kube.Object, gone bool) {
			if !gone {
				changed(entryOf(o).Version)
			}
		},
	})
}

// Ref names a revision's record. Under another driver, it names a Secret all the same.
func (s Store) Ref(namespace, name string, version int) kube.Ref {
	return cmp.Or(s.kind, kube.Secret).Named(namespace, fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, version))
}

// Load reads one revision. If there is none, the error is [helm.ErrNoRelease].
func (s Store) Load(ctx context.Context, namespace, name string, version int) (*Revision, error) {
	if s.Changeable() != nil {
		stored, err := s.helmIn(namespace).Status(ctx, name, version)
		return &Revision{Release: stored}, err
	}
	stored, err := s.cluster.Get(ctx, s.Ref(namespace, name, version))
	if stored == nil {
		return nil, fmt.Errorf("revision %d of %s: %w", version, name, cmp.Or(err, helm.ErrNoRelease))
	}
	return Decode(stored)
}

package standin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// A journal makes the early writes for one revision, and notes each before it is made.
type journal struct {
	*run
	release helm.Release
	event   hooks.Event
	entries []*entry
	lock    *lock
	// waitingSince is when the first wait began.
	waitingSince time.Time
	// abandoned is set if we failed Helm's post-renderer, so that Helm has done nothing.
	abandoned bool
}

// An entry is one object that may be written.
type entry struct {
	node     *graph.Node
	cause    *graph.Node
	hook     bool
	database bool
	wanted   *object
	before   *object   // what was there; nil for nothing
	keysOnly bool      // a deployed revision has it, so it only gains keys
	uid      types.UID // of what we created, once that is known
}

// provide makes the selected objects exist, in install order.
func (j *journal) provide(ctx context.Context, t *timeline.Helm, chosen *selection) error {
	entries, err := j.inspect(ctx, t, chosen)
	if err != nil || len(entries) == 0 {
		return err
	}
	if err := j.createOwnNamespace(ctx, t); err != nil {
		return err
	}
	if j.lock, err = j.acquire(ctx, j.release.Name, j.release.Namespace); err != nil {
		return err
	}
	if err := j.checkTurn(ctx); err != nil {
		return err
	}
	for _, e := range entries {
		if ctx.Err() != nil {
			return errInterrupted
		}
		// A write is never cut short, so that its outcome is known.
		if err := j.write(context.WithoutCancel(ctx), e); err != nil {
			return fmt.Errorf("cannot create %s early, which %s needs: %w", e.node, e.cause, err)
		}
		if e.node.Is(graph.CRD) {
			j.awaitKind(ctx, e)
		}
	}
	j.awaitRest(ctx, chosen.secrets)
	return nil
}

// inspect returns an entry for each selected object that has to be written.
func (j *journal) inspect(ctx context.Context, t *timeline.Helm, chosen *selection) ([]*entry, error) {
	var entries []*entry
	deployed := sync.OnceValues(func() (*graph.Graph, error) { return j.deployed(ctx, t.Options) })
	for _, n := range inInstallOrder(chosen.objects, t.Options) {
		e := &entry{node: n, cause: chosen.causes[n], hook: !t.Ordinary(n), database: chosen.database[n]}
		var err error
		if e.wanted, err = j.asHelmWould(n); err == nil {
			e.before, err = j.cluster.live(ctx, e.wanted)
		}
		if err != nil {
			return nil, fmt.Errorf("looking for %s, which %s needs: %w", n, e.cause, err)
		}
		if e.before != nil {
			if e.hook || j.event == hooks.PreDelete || !j.owns(e.before) || e.before.GetDeletionTimestamp() != nil {
				continue
			}
			inUse, err := deployed()
			if err != nil {
				return nil, err
			}
			if e.keysOnly = len(inUse.Find(n.Key)) > 0; e.keysOnly && len(lackingKeys(e.wanted, e.before)) == 0 {
				continue
			}
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func inInstallOrder(nodes []*graph.Node, options graph.Options) []*graph.Node {
	objects, byObject := make([]*manifest.Object, len(nodes)), map[*manifest.Object]*graph.Node{}
	for i, n := range nodes {
		objects[i], byObject[n.Object] = n.Object, n
	}
	sorted := make([]*graph.Node, len(nodes))
	for i, o := range graph.New(objects, options).Sorted() {
		sorted[i] = byObject[o]
	}
	return sorted
}

// deployed returns the objects of the revision that is in use. There may be none.
func (j *journal) deployed(ctx context.Context, options graph.Options) (*graph.Graph, error) {
	current, err := j.command.Deployed(ctx, j.release.Name)
	if err != nil {
		return nil, err
	}
	stream, err := manifest.Read(strings.NewReader(current.Manifest))
	if err != nil {
		return nil, err
	}
	return graph.New(stream.Objects, options), nil
}

// checkTurn fails if another run has recorded a revision since our dry run.
func (j *journal) checkTurn(ctx context.Context) error {
	if j.event == hooks.PreDelete {
		return nil
	}
	history, err := j.command.History(ctx, j.release.Name)
	if err != nil || len(history) == 0 {
		return err
	}
	last := history[len(history)-1]
	replaced := j.event == hooks.PreInstall && (last.Status == release.StatusFailed || last.Status == release.StatusUninstalled)
	if replaced { // --replace goes on from the last revision, which its dry run does not show
		j.release.Version = last.Revision + 1
	} else if last.Revision >= j.release.Version {
		return fmt.Errorf("another run has just recorded revision %d of %s: try again when it has ended", last.Revision, j.release.Name)
	}
	return nil
}

// asHelmWould returns the object as Helm will send it.
func (j *journal) asHelmWould(n *graph.Node) (*object, error) {
	text, err := n.YAML()
	if err != nil {
		return nil, err
	}
	o := &object{}
	if err := yaml.Unmarshal([]byte(text), o); err != nil {
		return nil, err
	}
	o.SetNamespace(n.Key.Namespace)
	annotations, labels := n.Get("metadata", "annotations").TextMap(), n.Get("metadata", "labels").TextMap()
	delete(annotations, manifest.FilenameAnnotation)
	annotations[copies.ReleaseAnnotation], annotations[copies.NamespaceAnnotation] = j.release.Name, j.release.Namespace
	labels[copies.ManagerLabel] = copies.Manager
	o.SetAnnotations(annotations)
	o.SetLabels(labels)
	return o, nil
}

// owns is Helm's ownership check.
func (j *journal) owns(live *object) bool {
	annotations := live.GetAnnotations()
	return live.GetLabels()[copies.ManagerLabel] == copies.Manager &&
		annotations[copies.ReleaseAnnotation] == j.release.Name && annotations[copies.NamespaceAnnotation] == j.release.Namespace
}

// createOwnNamespace does for --create-namespace what Helm would do only later.
func (j *journal) createOwnNamespace(ctx context.Context, t *timeline.Helm) error {
	if !j.command.On("create-namespace") || j.event != hooks.PreInstall {
		return nil
	}
	name := j.release.Namespace
	namespace := &object{}
	namespace.SetAPIVersion("v1")
	namespace.SetKind(graph.Namespace.Kind)
	namespace.SetName(name)
	namespace.SetLabels(map[string]string{"name": name})
	var err error
	if charts := t.Find(graph.Key{Type: graph.Namespace, Name: name}); len(charts) > 0 { // or Helm would refuse to adopt it
		if namespace, err = j.asHelmWould(charts[0]); err != nil {
			return err
		}
	}
	// If we may not, it may be there all the same, and the first object will tell.
	if _, err = j.cluster.apply(context.WithoutCancel(ctx), namespace, copies.OnlyIfAbsent); err == nil {
		j.sayf("created Namespace/%s", name)
	} else if !apierrors.IsConflict(err) && !apierrors.IsForbidden(err) {
		return fmt.Errorf("creating Namespace/%s: %w", name, err)
	}
	return nil
}

func (j *journal) write(ctx context.Context, e *entry) error {
	j.entries = append(j.entries, e)
	var err error
	switch {
	case e.before == nil:
		var created *object
		if created, err = j.cluster.apply(ctx, e.wanted, copies.OnlyIfAbsent); err == nil {
			e.uid = created.GetUID()
			j.sayf("created %s early, for %s", e.node, e.cause)
		}
	case e.keysOnly:
		keys := lackingKeys(e.wanted, e.before)
		if err = j.cluster.setKeys(ctx, e.before, keys); err == nil {
			j.sayf("added %s to %s early, for %s", keys, e.node, e.cause)
		}
	default: // left by an attempt that failed, perhaps for what this one corrects
		err = j.whileUnchanged(ctx, e.before, func(live *object) error {
			_, err := j.cluster.apply(ctx, e.wanted, live.GetResourceVersion())
			return err
		})
	}
	if _, refused := errors.AsType[*apierrors.StatusError](err); refused && !apierrors.IsTimeout(err) && !apierrors.IsServerTimeout(err) {
		j.entries = j.entries[:len(j.entries)-1]
	}
	return err
}

// whileUnchanged repeats a write that a controller got ahead of, as long as the object is the same one and ours.
func (j *journal) whileUnchanged(ctx context.Context, live *object, write func(*object) error) error {
	const tries = 5
	for try := 1; ; try++ {
		err := write(live)
		if !apierrors.IsConflict(err) || try == tries {
			return err
		}
		now, _ := j.cluster.live(ctx, live)
		if now == nil || now.GetUID() != live.GetUID() || !j.owns(now) {
			return err
		}
		live = now
	}
}

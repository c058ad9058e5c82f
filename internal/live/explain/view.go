package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A view is the cluster as an explainer sees it. Each kind of a namespace is read when it is
// first asked for: with one list and, during a deploy, one watch, however many objects there are.
// One goroutine uses it at a time.
type view struct {
	ctx     context.Context
	cluster *kube.Reader
	// changed, if it is not nil, has the view kept up to date, and is told of each change.
	changed chan struct{}
	// concerns chooses by name the objects that are worth their memory. It may be nil.
	concerns func(name string) bool

	objects map[kube.Query]*table[kube.Object]
	pods    map[kube.Query]*table[core.Pod]
	events  map[kube.Query]*table[core.Event]
	fetched map[kube.Ref]fetched
	lists   map[kube.Query]fetched
	// blind has what could not be read, and why.
	blind     map[string]error
	blindTo   map[string]kube.Query
	followers sync.WaitGroup
}

type fetched struct {
	object  *kube.Object
	objects []*kube.Object
	err     error
	at      time.Time
}

func newView(ctx context.Context, cluster *kube.Reader) *view {
	return &view{
		ctx: ctx, cluster: cluster, fetched: map[kube.Ref]fetched{}, lists: map[kube.Query]fetched{},
		blind: map[string]error{}, blindTo: map[string]kube.Query{},
		objects: map[kube.Query]*table[kube.Object]{}, pods: map[kube.Query]*table[core.Pod]{}, events: map[kube.Query]*table[core.Event]{},
	}
}

// A table is the objects of one query, by name, and by the UID of the object that each belongs to.
type table[T any] struct {
	mutex   sync.Mutex
	named   map[string]*T
	owned   map[types.UID]map[string]*T
	err     error
	convert func(*kube.Object) *T
	listed  chan struct{}
}

// about returns the object that another belongs to: its controller or, for an event, what that is about.
func about(o *kube.Object) (name string, uid types.UID) {
	if kube.RefOf(o).Type == kube.Event {
		return kube.Text(o, "involvedObject", "name"), types.UID(kube.Text(o, "involvedObject", "uid"))
	} else if owner := metav1.GetControllerOf(o); owner != nil {
		return owner.Name, owner.UID
	}
	return o.GetName(), ""
}

func (t *table[T]) put(o *kube.Object, gone bool) {
	name := o.GetNamespace() + "/" + o.GetName()
	_, owner := about(o)
	if gone {
		delete(t.named, name)
		if delete(t.owned[owner], name); len(t.owned[owner]) == 0 {
			delete(t.owned, owner)
		}
		return
	} else if t.owned[owner] == nil {
		t.owned[owner] = map[string]*T{}
	}
	t.named[name] = t.convert(o)
	t.owned[owner][name] = t.named[name]
}

func (t *table[T]) reset(objects []*kube.Object, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.named == nil {
		defer close(t.listed)
	}
	if t.err = err; err == nil || t.named == nil {
		t.named, t.owned = map[string]*T{}, map[types.UID]map[string]*T{}
	}
	for _, o := range objects {
		t.put(o, false)
	}
}

func (t *table[T]) get(namespace, name string) *T {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.named[namespace+"/"+name]
}

func (t *table[T]) of(owner types.UID) []*T {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var all []*T
	for _, name := range slices.Sorted(maps.Keys(t.owned[owner])) {
		all = append(all, t.owned[owner][name])
	}
	return all
}

func (t *table[T]) all() []*T {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Collect(maps.Values(t.named))
}

func (t *table[T]) failure() error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.err
}

func open[T any](v *view, tables map[kube.Query]*table[T], q kube.Query, convert func(*kube.Object) *T) *table[T] {
	t := tables[q]
	if t == nil {
		t = &table[T]{convert: convert, listed: make(chan struct{})}
		if tables[q] = t; v.changed == nil {
			t.reset(v.cluster.List(v.ctx, q))
		} else {
			v.followers.Go(func() { v.cluster.Follow(v.ctx, q, followerOf(v, t)) })
		}
	}
	select {
	case <-t.listed:
	case <-v.ctx.Done():
	}
	if v.ctx.Err() == nil {
		v.noteReading(q, t.failure())
	}
	return t
}

// noteReading keeps a query's failure until that query succeeds.
func (v *view) noteReading(q kube.Query, err error) {
	what := q.Type.Kind + "s"
	if err != nil {
		v.blind[what], v.blindTo[what] = err, q
	} else if v.blindTo[what] == q {
		delete(v.blind, what)
	}
}

func followerOf[T any](v *view, t *table[T]) kube.Follower {
	notify := func() {
		select {
		case v.changed <- struct{}{}:
		default:
		}
	}
	return kube.Follower{
		Keep: func(o *kube.Object) bool {
			owner, _ := about(o)
			return v.concerns(owner) || v.concerns(o.GetName())
		},
		Listed: func(objects []*kube.Object, err error) { t.reset(objects, err); notify() },
		Changed: func(o *kube.Object, gone bool) {
			t.mutex.Lock()
			defer t.mutex.Unlock()
			t.put(o, gone)
			notify()
		},
	}
}

func (v *view) table(kind kube.Kind, namespace string) *table[kube.Object] {
	return open(v, v.objects, kube.Query{Type: kind, Namespace: namespace}, func(o *kube.Object) *kube.Object { return o })
}

// get returns an object of a kind that is followed, or nil.
func (v *view) get(ref kube.Ref) *kube.Object {
	t := v.table(ref.Type, ref.Namespace)
	if o := t.get(ref.Namespace, ref.Name); o != nil {
		return o
	}
	return t.get("", ref.Name) // its kind may be cluster-wide
}

func (v *view) podTable(namespace string) *table[core.Pod] {
	return open(v, v.pods, kube.Query{Type: kube.Pod, Namespace: namespace}, kube.As[core.Pod])
}

// warning returns the latest warning about an object that has one of the reasons, or nil.
func (v *view) warning(o metav1.Object, reasons ...string) *core.Event {
	var latest *core.Event
	for _, e := range open(v, v.events, kube.Query{Type: kube.Event, Namespace: o.GetNamespace(), Fields: "type=Warning"}, kube.As[core.Event]).of(o.GetUID()) {
		if slices.Contains(reasons, e.Reason) && (latest == nil || !lastSeen(e).Before(lastSeen(latest))) {
			latest = e
		}
	}
	return latest
}

func lastSeen(e *core.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return slices.MaxFunc([]time.Time{e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time}, time.Time.Compare)
}

// fetch reads one object of a kind that is not worth a watch, at most every few seconds.
func (v *view) fetch(ref kube.Ref) (*kube.Object, error) {
	f, known := v.fetched[ref]
	if !known || v.isStale(f.at, f.err) {
		f.object, f.err = v.cluster.Get(v.ctx, ref)
		f.at = time.Now()
		v.fetched[ref] = f
	}
	return f.object, f.err
}

// list is fetch for a query.
func (v *view) list(q kube.Query) []*kube.Object {
	l, known := v.lists[q]
	if !known || v.isStale(l.at, l.err) {
		l.objects, l.err = v.cluster.List(v.ctx, q)
		l.at = time.Now()
		v.lists[q] = l
		v.noteReading(q, l.err)
	}
	return l.objects
}

func (v *view) isStale(at time.Time, err error) bool {
	const fresh = 4 * time.Second
	return v.changed != nil && time.Since(at) > fresh && !apierrors.IsForbidden(err)
}

// blindness names one more thing that could not be read, and adds it to those that have been named. It is "" if there is none.
func (v *view) blindness(except map[string]bool) string {
	for _, what := range slices.Sorted(maps.Keys(v.blind)) {
		if except[what] {
			continue
		}
		if except[what] = true; apierrors.IsForbidden(v.blind[what]) {
			return fmt.Sprintf("you may not read %s, so a cause may go unseen", strings.ToLower(what))
		}
		return fmt.Sprintf("cannot read %s, so a cause may go unseen: %v", what, v.blind[what])
	}
	return ""
}

// Package observe reads from a cluster what the explainer asks for, and makes its causes
// fit to be shown: with their logs, and with no Secret's value. It only reads.
package observe

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
)

// An Observer keeps what it has read. Each kind of a namespace is read when it is first asked for: with
// one list and, during a deploy, one watch, however many objects there are. One goroutine uses it at a time.
type Observer struct {
	// Mask gains the values of each Secret that the observer comes across.
	Mask *mask.Mask
	// Place is for the commands that the user is given.
	Place kube.Place

	ctx      context.Context
	cluster  *kube.Reader
	logLines int

	// changed, if it is not nil, has what is followed kept up to date, and is told of each change.
	changed chan struct{}
	// Concerns chooses by name the objects that are worth their memory then.
	Concerns  func(name string) bool
	followers sync.WaitGroup

	tables map[explain.Request]*table
	// blind has what could not be read at the last try, and why.
	blind map[explain.Request]error

	unmaskable map[[2]string]error // by kind of pod and text: why the values of its Secrets are not known
	logs       map[string]Log      // by the key of their cause
}

// DefaultLogLines is how much of a log is shown unless the user says otherwise.
const DefaultLogLines = 20

// New returns an observer that reads each thing once, and gives up when the context ends.
func New(ctx context.Context, cluster *kube.Reader, secrets *mask.Mask, place kube.Place, logLines int) *Observer {
	return &Observer{
		Mask: secrets, Place: place, ctx: ctx, cluster: cluster, logLines: logLines,
		tables: map[explain.Request]*table{}, blind: map[explain.Request]error{},
		unmaskable: map[[2]string]error{}, logs: map[string]Log{},
	}
}

// Follow has it keep up with the cluster from now on. It returns where each change is signalled.
func (o *Observer) Follow() <-chan struct{} {
	o.changed = make(chan struct{}, 1)
	return o.changed
}

// Notify signals a change there.
func (o *Observer) Notify() {
	select {
	case o.changed <- struct{}{}:
	default: // the last one has not been taken yet
	}
}

// Lacks reports whether the cluster is known not to serve a kind.
func (o *Observer) Lacks(kind kube.Kind) bool { return o.cluster.Lacks(o.ctx, kind) }

// Wait returns once the context has ended all requests.
func (o *Observer) Wait() { o.followers.Wait() }

// Look calls a function with a snapshot, and again with a fuller one for as long as it asks for more. It returns its last result.
func Look[T any](o *Observer, examine func(*explain.Snapshot) T) T {
	snapshot := &explain.Snapshot{Now: time.Now(), Answers: map[explain.Request]*explain.Answer{}}
	for request, t := range o.tables {
		if !o.isStale(request, t) {
			snapshot.Answers[request] = t.answer()
		}
	}
	for {
		snapshot.Asked = map[explain.Request]bool{}
		result := examine(snapshot)
		wanted := slices.DeleteFunc(slices.Collect(maps.Keys(snapshot.Asked)), func(r explain.Request) bool { return snapshot.Answers[r] != nil })
		if len(wanted) == 0 {
			o.noteBlindness(snapshot)
			return result
		}
		o.read(wanted)
		for _, request := range wanted {
			snapshot.Answers[request] = o.tables[request].answer()
		}
	}
}

// Explain is [explain.Explain], with all that it asks for.
func (o *Observer) Explain(q explain.Question) []explain.State {
	return Look(o, func(s *explain.Snapshot) []explain.State { return explain.Explain(s, q) })
}

// isStale reports whether what is not followed should be read again during a deploy.
func (o *Observer) isStale(request explain.Request, t *table) bool {
	const fresh = 4 * time.Second
	return o.changed != nil && !request.Followed && time.Since(t.opened) > fresh && !apierrors.IsForbidden(t.answer().Err)
}

// read fills a table for each request, a few at a time.
func (o *Observer) read(requests []explain.Request) {
	for _, request := range requests {
		o.tables[request] = newTable()
	}
	kube.SideBySide(requests, kube.FewAtOnce, func(_ int, request explain.Request) { o.fill(o.tables[request], request) })
}

func (o *Observer) fill(t *table, r explain.Request) {
	switch {
	case r.Name != "":
		object, err := o.cluster.Get(o.ctx, r.Type.Named(r.Namespace, r.Name))
		t.reset(slices.DeleteFunc([]*kube.Object{object}, func(o *kube.Object) bool { return o == nil }), err)
	case r.Followed && o.changed != nil:
		o.followers.Go(func() { o.cluster.Follow(o.ctx, r.Query, o.followerOf(t)) })
		select {
		case <-t.listed:
		case <-o.ctx.Done():
			t.reset(nil, o.ctx.Err())
		}
	default:
		t.reset(o.cluster.List(o.ctx, r.Query))
	}
}

func (o *Observer) followerOf(t *table) kube.Follower {
	return kube.Follower{
		Keep: func(object *kube.Object) bool {
			owner, _ := explain.Owner(object)
			return o.Concerns(owner) || o.Concerns(object.GetName())
		},
		Listed: func(objects []*kube.Object, err error) {
			t.reset(objects, err)
			o.Notify()
		},
		Changed: func(object *kube.Object, gone bool) {
			t.put(object, gone)
			o.Notify()
		},
	}
}

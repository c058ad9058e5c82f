package explain

import (
	"cmp"
	"errors"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Snapshot is what has been read of a cluster at one time. It notes each request, so that whoever
// holds it can read what it lacks, and ask again.
type Snapshot struct {
	Now     time.Time
	Answers map[Request]*Answer
	Asked   map[Request]bool
}

// A Request is for the objects of a query or, with a name, for one.
type Request struct {
	kube.Query
	Name string
	// Followed is set for what changes by the second, and so is worth a watch.
	Followed bool
	// Optional is set for what only adds to a cause, so that none goes unseen without it.
	Optional bool
}

// An Item is an object that has been read. It is converted to Kubernetes' type at most once.
type Item struct {
	*kube.Object
	pod   *core.Pod
	event *core.Event
}

// An Answer is the objects of a request, and why they may not be all.
type Answer struct {
	Err   error
	items []*Item
	named map[[2]string]*Item
	owned map[types.UID][]*Item
}

// NewAnswer indexes the items.
func NewAnswer(items []*Item, err error) *Answer {
	slices.SortFunc(items, func(a, b *Item) int { return cmp.Compare(a.GetName(), b.GetName()) })
	a := &Answer{Err: err, items: items, named: map[[2]string]*Item{}, owned: map[types.UID][]*Item{}}
	for _, item := range items {
		_, owner := Owner(item.Object)
		a.named[[2]string{item.GetNamespace(), item.GetName()}] = item
		a.owned[owner] = append(a.owned[owner], item)
	}
	return a
}

// Owner returns the object that another belongs to: its controller or, for an event, what that is about.
func Owner(o *kube.Object) (name string, uid types.UID) {
	if kube.RefOf(o).Type == kube.Event {
		return kube.Text(o, "involvedObject", "name"), types.UID(kube.Text(o, "involvedObject", "uid"))
	}
	if owner := metav1.GetControllerOf(o); owner != nil {
		return owner.Name, owner.UID
	}
	return o.GetName(), ""
}

var unread = &Answer{Err: errors.New("it has not been read")}

func (s *Snapshot) answer(r Request) *Answer {
	s.Asked[r] = true
	return cmp.Or(s.Answers[r], unread)
}

func (s *Snapshot) followed(kind kube.Kind, namespace string) *Answer {
	return s.answer(Request{Query: kube.Query{Type: kind, Namespace: namespace}, Followed: true})
}

// Get returns an object of a kind that is followed. With no error, nil means that it is absent.
func (s *Snapshot) Get(ref kube.Ref) (*kube.Object, error) {
	return s.followed(ref.Type, ref.Namespace).find(ref)
}

// fetch is Get for a kind that is not worth a watch.
func (s *Snapshot) fetch(ref kube.Ref) (*kube.Object, error) {
	return s.answer(Request{Query: kube.Query{Type: ref.Type, Namespace: ref.Namespace}, Name: ref.Name}).find(ref)
}

// isAbsent reports whether an object is known not to be there.
func (s *Snapshot) isAbsent(ref kube.Ref) bool {
	live, err := s.fetch(ref)
	return live == nil && err == nil
}

func (a *Answer) find(ref kube.Ref) (*kube.Object, error) {
	// Its kind may be cluster-wide. If it is not, the object is in the namespace that was asked for.
	if item := cmp.Or(a.named[[2]string{ref.Namespace, ref.Name}], a.named[[2]string{"", ref.Name}]); item != nil {
		return item.Object, nil
	}
	return nil, a.Err
}

// All returns the objects of a kind that is followed.
func (s *Snapshot) All(kind kube.Kind, namespace string) ([]*kube.Object, error) {
	return s.followed(kind, namespace).objects()
}

// list returns those of any other query.
func (s *Snapshot) list(q kube.Query) ([]*kube.Object, error) {
	return s.answer(Request{Query: q}).objects()
}

// listIfAllowed is list for what many users may not read.
func (s *Snapshot) listIfAllowed(q kube.Query) ([]*kube.Object, error) {
	return s.answer(Request{Query: q, Optional: true}).objects()
}

func (a *Answer) objects() ([]*kube.Object, error) {
	objects := make([]*kube.Object, len(a.items))
	for i, item := range a.items {
		objects[i] = item.Object
	}
	return objects, a.Err
}

// Pods returns those of a namespace. During a deploy, that is only those which may be the release's.
func (s *Snapshot) Pods(namespace string) []*core.Pod {
	return asPods(s.followed(kube.Pod, namespace).items)
}

func (s *Snapshot) podsOf(owner metav1.Object) []*core.Pod {
	return asPods(s.followed(kube.Pod, owner.GetNamespace()).owned[owner.GetUID()])
}

func asPods(items []*Item) []*core.Pod {
	pods := make([]*core.Pod, len(items))
	for i, item := range items {
		if item.pod == nil {
			item.pod = kube.As[core.Pod](item.Object)
		}
		pods[i] = item.pod
	}
	return pods
}

func (s *Snapshot) allWarnings(namespace string) *Answer {
	return s.answer(Request{Query: kube.Query{Type: kube.Event, Namespace: namespace, Fields: "type=Warning"}, Followed: true})
}

// warning returns the latest warning about an object that has one of the reasons, or nil.
func (s *Snapshot) warning(o metav1.Object, reasons ...string) *core.Event {
	return latest(s.allWarnings(o.GetNamespace()).owned[o.GetUID()], func(e *core.Event) bool { return slices.Contains(reasons, e.Reason) })
}

func latest(events []*Item, chosen func(*core.Event) bool) *core.Event {
	var found *core.Event
	for _, item := range events {
		if item.event == nil {
			item.event = kube.As[core.Event](item.Object)
		}
		if chosen(item.event) && (found == nil || !lastSeen(item.event).Before(lastSeen(found))) {
			found = item.event
		}
	}
	return found
}

func lastSeen(e *core.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return slices.MaxFunc([]time.Time{e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time}, time.Time.Compare)
}

// colon returns an event's message as the end of a sentence, or "".
func colon(e *core.Event) string {
	if e == nil {
		return ""
	}
	return ": " + e.Message
}

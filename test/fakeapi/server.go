// Package fakeapi is as much of an API server as quick tests need. It lives in memory and
// is reached with no network, so a test can run it in a bubble of testing/synctest.
package fakeapi

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// Namespace is that of every object which states none.
const Namespace = "demo"

// A Server holds objects, by Kind/name. Its methods change them as a test or another
// program would, and only what comes through [Server.Cluster] counts as a request.
type Server struct {
	// Fault may answer a request with an HTTP status of its own. With after set, the request is carried out all the same.
	Fault func(Request) (status int, after bool)
	// Admit may refuse a write or its dry run, in the API server's words. sent is nil for a delete.
	Admit func(r Request, sent *kube.Object) *metav1.Status
	// Allows is the answer to every access review.
	Allows bool
	// Delay is how long each write takes to arrive. Reads may hold a mutex, on which synctest's clock would stop.
	Delay time.Duration
	// DryRunDelay is the same for dry runs.
	DryRunDelay time.Duration
	// Wrote is told of each change that a request makes. before or after is nil for an object that is absent.
	Wrote func(before, after *kube.Object)

	mutex    sync.Mutex
	objects  map[string]*kube.Object
	logs     map[string]string // by pod
	changes  []change
	changed  chan struct{} // closed at the next change
	requests []Request
}

type change struct {
	Type   watch.EventType `json:"type"`
	Object *kube.Object    `json:"object"`
}

// A Request is one call of a client.
type Request struct {
	Verb, Kind, Name string
	DryRun           bool
}

func (r Request) String() string { return strings.TrimSuffix(r.Verb+" "+r.Kind+"/"+r.Name, "/") }

// IsWrite reports whether the request would change something.
func (r Request) IsWrite() bool {
	return !r.DryRun && !slices.Contains([]string{"get", "list", "watch", "log"}, r.Verb)
}

// New returns a server with the objects of some YAML documents.
func New(manifests string) *Server {
	s := &Server{objects: map[string]*kube.Object{}, changed: make(chan struct{}), logs: map[string]string{}}
	s.Add(manifests)
	return s
}

// Parse reads YAML documents.
func Parse(manifests string) []*kube.Object {
	var objects []*kube.Object
	for document := range strings.SplitSeq("\n"+manifests, "\n---") {
		if data, err := yaml.YAMLToJSON([]byte(document)); err != nil {
			panic(err)
		} else if o := (&kube.Object{}); o.UnmarshalJSON(data) == nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// Add stores the objects of some YAML documents.
func (s *Server) Add(manifests string) {
	for _, o := range Parse(manifests) {
		s.Put(o)
	}
}

// Cluster returns a way to the server for the code under test.
func (s *Server) Cluster() *kube.Cluster { return kube.Over(s, Namespace) }

// Clone returns another server with the same objects.
func (s *Server) Clone() *Server {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return &Server{objects: maps.Clone(s.objects), changes: slices.Clone(s.changes), changed: make(chan struct{})}
}

// Get returns a copy of an object, or nil.
func (s *Server) Get(name string) *kube.Object {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.objects[name].DeepCopy()
}

// All returns the objects of a kind, or for "" of all, by name. They must not be changed.
func (s *Server) All(kind string) []*kube.Object {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.all(kind)
}

func (s *Server) all(kind string) []*kube.Object {
	var objects []*kube.Object
	for _, name := range slices.Sorted(maps.Keys(s.objects)) {
		if kind == "" || s.objects[name].GetKind() == kind {
			objects = append(objects, s.objects[name])
		}
	}
	return objects
}

// Put creates or replaces an object, and returns it as it is stored.
func (s *Server) Put(o *kube.Object) *kube.Object {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.put(o.DeepCopy()).DeepCopy()
}

// Edit sets a key of a Secret or ConfigMap as `kubectl edit` does, which notes that in the managed fields. It creates one that is absent.
func (s *Server) Edit(name, key, value string) *kube.Object {
	o := s.Get(name)
	if kind, bare, _ := strings.Cut(name, "/"); o == nil {
		o = kube.Kind{APIVersion: "v1", Kind: kind}.Named(Namespace, bare).New()
	}
	_ = unstructured.SetNestedField(o.Object, value, "data", key)
	o.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: "kubectl-edit", Operation: metav1.ManagedFieldsOperationUpdate,
		FieldsV1: metav1.NewFieldsV1(`{"f:data": {"f:` + key + `": {}}}`),
	}})
	return s.Put(o)
}

func (s *Server) put(o *kube.Object) *kube.Object {
	name, version, how := kube.RefOf(o).String(), strconv.Itoa(len(s.changes)+2), watch.Modified
	if old := s.objects[name]; old != nil {
		o.SetUID(old.GetUID())
		o.SetCreationTimestamp(old.GetCreationTimestamp())
	} else if how = watch.Added; o.GetCreationTimestamp().Time.IsZero() {
		o.SetCreationTimestamp(metav1.Now())
	}
	o.SetUID(cmp.Or(o.GetUID(), types.UID("uid-"+version)))
	if !slices.Contains([]string{"Node", "PersistentVolume", "StorageClass"}, o.GetKind()) {
		o.SetNamespace(cmp.Or(o.GetNamespace(), Namespace))
	}
	o.SetResourceVersion(version)
	if o.Object["stringData"] != nil {
		for key, value := range journal.KeysOf(o) {
			_ = unstructured.SetNestedField(o.Object, value, key.Field, key.Name)
		}
		delete(o.Object, "stringData")
	}
	s.objects[name] = o
	s.note(change{how, o})
	return o
}

func (s *Server) note(c change) {
	s.changes = append(s.changes, c)
	close(s.changed)
	s.changed = make(chan struct{})
}

// Remove deletes an object, with what it owns.
func (s *Server) Remove(name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.remove(name, true)
}

func (s *Server) remove(name string, cascade bool) {
	gone := s.objects[name]
	if gone == nil {
		return
	}
	delete(s.objects, name)
	gone = gone.DeepCopy()
	gone.SetResourceVersion(strconv.Itoa(len(s.changes) + 2))
	s.note(change{watch.Deleted, gone})
	for name, o := range s.objects {
		if cascade && metav1.IsControlledBy(o, gone) {
			s.remove(name, true)
		}
	}
}

// Log sets the log of a pod, or as POD/CONTAINER of one of its containers.
func (s *Server) Log(pod, text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.logs[pod] = text
}

// Requests returns those so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

// Writes returns the requests to change anything but a Lease, such as "apply Secret/s".
func (s *Server) Writes() []string {
	var writes []string
	for _, r := range s.Requests() {
		if r.IsWrite() && r.Kind != "Lease" {
			writes = append(writes, r.String())
		}
	}
	return writes
}

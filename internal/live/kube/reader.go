package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
)

// A Reader can only read. It may be used concurrently.
type Reader struct {
	connect func() (*rest.RESTClient, error)
	mutex   sync.Mutex
	groups  map[string]map[string]Resource // by apiVersion and kind
}

// Get returns an object, or nil if it is absent.
func (r *Reader) Get(ctx context.Context, ref Ref) (*Object, error) {
	live := &Object{}
	err := Retry(ctx, func() error {
		request, err := r.request(ctx, http.MethodGet, ref)
		if err != nil {
			return err
		}
		return send(ctx, request, readTimeout, live)
	})
	if err == nil {
		return live, nil
	} else if apierrors.IsNotFound(err) || errors.Is(err, ErrNotServed) {
		return nil, nil
	}
	return nil, err
}

// GetAll is [Reader.Get] for several objects, a few at a time.
func (r *Reader) GetAll(ctx context.Context, refs []Ref) ([]*Object, []error) {
	objects, errs := make([]*Object, len(refs)), make([]error, len(refs))
	SideBySide(refs, FewAtOnce, func(i int, ref Ref) { objects[i], errs[i] = r.Get(ctx, ref) })
	return objects, errs
}

// Serves asks anew whether the cluster knows a kind.
func (r *Reader) Serves(ctx context.Context, kind Kind) bool {
	r.mutex.Lock()
	delete(r.groups, kind.APIVersion)
	r.mutex.Unlock()
	_, err := r.resource(ctx, kind)
	return err == nil
}

// Lacks reports whether the cluster is known not to serve a kind.
func (r *Reader) Lacks(ctx context.Context, kind Kind) bool {
	_, err := r.resource(ctx, kind)
	return errors.Is(err, ErrNotServed)
}

// Resource tells how a kind is served. If it is not, the error is [ErrNotServed].
func (r *Reader) Resource(ctx context.Context, kind Kind) (served Resource, err error) {
	err = Retry(ctx, func() error {
		served, err = r.resource(ctx, kind)
		return err
	})
	return served, err
}

// VersionOf returns an apiVersion of the kind's group that serves the kind, or "".
func (r *Reader) VersionOf(ctx context.Context, kind Kind) string {
	group, _ := discover[metav1.APIGroup](ctx, r, "/apis/"+kind.Group()) // else it has no versions
	for _, version := range group.Versions {
		if _, err := r.resource(ctx, Kind{version.GroupVersion, kind.Kind}); err == nil {
			return version.GroupVersion
		}
	}
	return ""
}

// A Query chooses objects of one kind.
type Query struct {
	Type           Kind
	Namespace      string // "" for all
	Labels, Fields string // selectors
	MetadataOnly   bool
}

func (r *Reader) query(ctx context.Context, q Query, partial string) (*rest.Request, error) {
	request, err := r.request(ctx, http.MethodGet, q.Type.Named(q.Namespace, ""))
	if err != nil {
		return nil, err
	}
	for name, selector := range map[string]string{"labelSelector": q.Labels, "fieldSelector": q.Fields} {
		if selector != "" {
			request.Param(name, selector)
		}
	}
	if q.MetadataOnly {
		request.SetHeader("Accept", "application/json;as="+partial+";g=meta.k8s.io;v=v1,application/json")
	}
	return request, nil
}

// List returns what a query chooses.
func (r *Reader) List(ctx context.Context, q Query) ([]*Object, error) {
	var objects []*Object
	_, err := r.each(ctx, q, func(o *Object) { objects = append(objects, o) })
	return objects, err
}

// each visits what a query chooses, a page at a time, and returns the list's resourceVersion.
func (r *Reader) each(ctx context.Context, q Query, visit func(*Object)) (string, error) {
	const pageSize = "250"
	for next := ""; ; {
		var page unstructured.UnstructuredList
		err := Retry(ctx, func() error {
			request, err := r.query(ctx, q, "PartialObjectMetadataList")
			if err != nil {
				return err
			}
			return send(ctx, request.Param("limit", pageSize).Param("continue", next), readTimeout, &page)
		})
		if err != nil {
			return "", err
		}
		for _, item := range page.Items {
			visit(q.complete(&item))
		}
		if next = page.GetContinue(); next == "" {
			return page.GetResourceVersion(), nil
		}
	}
}

// complete gives an item its kind, and drops what is bulky and of no use to a reader of lists.
func (q Query) complete(o *Object) *Object {
	o.SetAPIVersion(q.Type.APIVersion)
	o.SetKind(q.Type.Kind)
	o.SetManagedFields(nil)
	return o
}

// Log returns the end of a container's log. The options must limit its lines and its bytes.
func (r *Reader) Log(ctx context.Context, pod *core.Pod, options core.PodLogOptions) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	request, err := r.request(ctx, http.MethodGet, Pod.Named(pod.Namespace, pod.Name))
	if err != nil {
		return "", err
	}
	stream, err := request.SubResource("log").Param("container", options.Container).Param("previous", fmt.Sprint(options.Previous)).
		Param("tailLines", fmt.Sprint(*options.TailLines)).Param("limitBytes", fmt.Sprint(*options.LimitBytes)).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	log, err := io.ReadAll(io.LimitReader(stream, *options.LimitBytes))
	return string(log), err
}

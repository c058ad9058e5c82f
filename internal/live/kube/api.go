package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const (
	readTimeout = 30 * time.Second
	// writeTimeout is beyond the API server's own, so that a slow admission webhook has all the time that Helm would give it.
	writeTimeout = 70 * time.Second
)

// ErrNotServed tells that the cluster does not know a kind.
var ErrNotServed = errors.New("the cluster does not serve that kind")

// A Resource is how the API server serves a kind.
type Resource struct {
	// Name is the plural, as in a role's rules.
	Name       string
	Namespaced bool
	// Stored is set if Kubernetes' own storage holds it. Another server may take a dry run for a real request.
	Stored bool
}

// wellKnown spares a healthy deploy all discovery.
var wellKnown = map[Kind]Resource{
	ConfigMap: {"configmaps", true, true}, Event: {"events", true, true}, Pod: {"pods", true, true}, Secret: {"secrets", true, true},
	Job: {"jobs", true, true}, Lease: {"leases", true, true},
}

func root(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// request starts a request for an object or, if the reference has no name, for its collection.
func (r *Reader) request(ctx context.Context, verb string, ref Ref) (*rest.Request, error) {
	client, err := r.connect()
	if err != nil {
		return nil, err
	}
	served, err := r.resource(ctx, ref.Type)
	if err != nil {
		return nil, err
	}
	request := client.Verb(verb).AbsPath(root(ref.Type.APIVersion)).SetHeader("Accept", plainJSON).
		NamespaceIfScoped(ref.Namespace, served.Namespaced && ref.Namespace != "").Resource(served.Name)
	if ref.Name != "" {
		request.Name(ref.Name)
	}
	return request, nil
}

// resource reads each API group once. client-go's discovery would link every group's types, and slow every start.
func (r *Reader) resource(ctx context.Context, kind Kind) (Resource, error) {
	if known, ok := wellKnown[kind]; ok {
		return known, nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.groups[kind.APIVersion] == nil {
		list, err := discover[metav1.APIResourceList](ctx, r, root(kind.APIVersion))
		if err != nil && !apierrors.IsNotFound(err) {
			return Resource{}, err
		}
		r.groups[kind.APIVersion] = map[string]Resource{}
		for _, listed := range list.APIResources {
			if !strings.Contains(listed.Name, "/") {
				r.groups[kind.APIVersion][listed.Kind] = Resource{listed.Name, listed.Namespaced, listed.StorageVersionHash != ""}
			}
		}
	}
	served, ok := r.groups[kind.APIVersion][kind.Kind]
	if !ok {
		return served, fmt.Errorf("%s of %s: %w", kind.Kind, kind.APIVersion, ErrNotServed)
	}
	return served, nil
}

// discover reads what the API server says of itself at a path. After an error, that is zero.
func discover[T any](ctx context.Context, r *Reader, path string) (answer T, err error) {
	client, err := r.connect()
	if err == nil {
		err = send(ctx, client.Get().AbsPath(path).SetHeader("Accept", plainJSON), readTimeout, &answer)
	}
	return answer, err
}

func send[T any](ctx context.Context, request *rest.Request, timeout time.Duration, answer *T) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	data, _ := result.Raw()
	return json.Unmarshal(data, answer)
}

// Passing reports whether a request may succeed if it is sent again. A write that fails so may have been stored.
func Passing(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		// An apply of an object that breaks its schema gets a 500 too.
		unfit := strings.Contains(status.Error(), "failed to create typed patch object")
		return status.Status().Code >= http.StatusInternalServerError && !unfit || apierrors.IsTooManyRequests(err)
	}
	return net.IsProbableEOF(err) || net.IsConnectionReset(err) || net.IsHTTP2ConnectionLost(err) || net.IsTimeout(err) ||
		errors.Is(err, context.DeadlineExceeded)
}

package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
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

type api struct {
	connect func() (*rest.RESTClient, error)
	mutex   sync.Mutex
	groups  map[string]map[string]Resource // by apiVersion and kind
}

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
func (a *api) request(ctx context.Context, verb string, ref Ref) (*rest.Request, error) {
	client, err := a.connect()
	if err != nil {
		return nil, err
	}
	served, err := a.resource(ctx, ref.Type)
	if err != nil {
		return nil, err
	}
	request := client.Verb(verb).AbsPath(root(ref.Type.APIVersion)).SetHeader("Accept", "application/json").
		NamespaceIfScoped(ref.Namespace, served.Namespaced && ref.Namespace != "").Resource(served.Name)
	if ref.Name != "" {
		request.Name(ref.Name)
	}
	return request, nil
}

// resource reads each API group once. client-go's discovery would link every group's types, and slow every start.
func (a *api) resource(ctx context.Context, kind Kind) (Resource, error) {
	if known, ok := wellKnown[kind]; ok {
		return known, nil
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.groups[kind.APIVersion] == nil {
		client, err := a.connect()
		if err != nil {
			return Resource{}, err
		}
		var list metav1.APIResourceList
		err = send(ctx, client.Get().AbsPath(root(kind.APIVersion)).SetHeader("Accept", "application/json"), readTimeout, &list)
		if err != nil && !apierrors.IsNotFound(err) {
			return Resource{}, err
		}
		a.groups[kind.APIVersion] = map[string]Resource{}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") {
				a.groups[kind.APIVersion][r.Kind] = Resource{r.Name, r.Namespaced, r.StorageVersionHash != ""}
			}
		}
	}
	served, ok := a.groups[kind.APIVersion][kind.Kind]
	if !ok {
		return served, fmt.Errorf("%s of %s: %w", kind.Kind, kind.APIVersion, ErrNotServed)
	}
	return served, nil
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

// Retry repeats a request while it fails for a passing reason, for about three seconds.
func Retry(ctx context.Context, try func() error) error {
	const tries = 6
	err := try()
	for pause, n := 100*time.Millisecond, 1; n < tries && Passing(err) && Sleep(ctx, pause); pause, n = 2*pause, n+1 {
		err = try()
	}
	return err
}

// Sleep waits, and reports whether the context still lives.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

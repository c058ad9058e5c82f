package standin

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
)

const renewInterval = time.Second

// abandonedAfter is how long a Lease must go unrenewed before its holder is taken for dead.
var abandonedAfter = 6 * renewInterval

// A lock is a Lease that keeps two runs from writing one release's objects at
// once. Helm's own guard, the release record, comes only after our writes.
type lock struct{ release func() }

// acquire takes the lock. A user who may not write Leases goes on without one.
func (r *run) acquire(ctx context.Context, name, namespace string) (*lock, error) {
	lease := &object{}
	lease.SetAPIVersion("coordination.k8s.io/v1")
	lease.SetKind("Lease")
	lease.SetNamespace(namespace)
	lease.SetName("hookorder." + name)
	client, err := r.cluster.clientFor(ctx, lease)
	if err != nil {
		return nil, err
	}
	stamp := func(o *object) *object {
		_ = unstructured.SetNestedField(o.Object, time.Now().UTC().Format(metav1.RFC3339Micro), "spec", "renewTime")
		return o
	}
	held, err := client.Create(context.WithoutCancel(ctx), stamp(lease), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		if held, err = client.Get(ctx, lease.GetName(), metav1.GetOptions{}); err == nil {
			r.sayf("another run has locked %s; waiting %s to see whether it is alive", name, abandonedAfter)
			select {
			case <-ctx.Done():
				return nil, errInterrupted
			case <-time.After(abandonedAfter):
			}
			held, err = client.Update(context.WithoutCancel(ctx), stamp(held), metav1.UpdateOptions{}) // which fails if it was renewed
		}
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("another run is at work on %s: try again when it has ended", name)
		}
	}
	if apierrors.IsForbidden(err) {
		return &lock{func() {}}, nil
	} else if err != nil {
		return nil, fmt.Errorf("locking the release: %w", err)
	}

	unsignalled := context.WithoutCancel(ctx)
	renewing, stop := context.WithCancel(unsignalled)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		wait.UntilWithContext(renewing, func(context.Context) {
			if renewed, err := client.Update(unsignalled, stamp(held), metav1.UpdateOptions{}); err == nil {
				held = renewed
			}
		}, renewInterval)
	}()
	return &lock{func() {
		stop()
		<-stopped
		_ = r.cluster.delete(unsignalled, held) // one that stays is taken for abandoned
	}}, nil
}

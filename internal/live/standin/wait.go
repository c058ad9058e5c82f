package standin

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/release/graph"
)

const (
	pollInterval = 100 * time.Millisecond
	// defaultTimeout is Helm's.
	defaultTimeout = 5 * time.Minute
)

// await polls until something is ready, or Helm's --timeout has passed since the
// first wait. It then goes on all the same, so that Helm records a release that
// uninstall can clean up.
func (j *journal) await(ctx context.Context, what string, ready func() bool) {
	timeout, err := time.ParseDuration(j.command.Value("timeout"))
	if err != nil || timeout <= 0 {
		timeout = defaultTimeout
	}
	if j.waitingSince.IsZero() {
		j.waitingSince = time.Now()
	}
	for pause := pollInterval; !ready(); pause = min(pause+pause/2, time.Second) {
		if pause == pollInterval {
			j.sayf("waiting for %s", what)
		}
		if time.Since(j.waitingSince) > timeout {
			j.sayf("warning: gave up waiting for %s after %s; Helm goes on", what, timeout)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// awaitKind waits until the API server serves what a CRD defines.
func (j *journal) awaitKind(ctx context.Context, crd *entry) {
	spec := crd.node.Body("spec")
	for _, version := range spec.Get("versions").Items() {
		if version.Get("served").Text() == "true" {
			j.await(ctx, crd.node.String()+" to be served", func() bool {
				_, err := j.cluster.resource(ctx, spec.Get("group").Text()+"/"+version.Get("name").Text(), spec.Get("names", "kind").Text(), "")
				return err == nil
			})
		}
	}
}

// awaitRest waits for Secrets that controllers make, and for workloads. It never
// waits for a claim, which may be bound only once a pod uses it.
func (j *journal) awaitRest(ctx context.Context, secrets []graph.Key) {
	for _, secret := range secrets {
		j.await(ctx, "a controller to make "+secret.String(), func() bool {
			live, _ := j.cluster.get(ctx, "v1", secret.Kind, secret.Namespace, secret.Name)
			return live != nil
		})
	}
	for _, e := range j.entries {
		if e.node.LongRunning() {
			j.await(ctx, e.node.String()+" to be ready", func() bool {
				live, _ := j.cluster.live(ctx, e.wanted)
				return live != nil && isReady(live)
			})
		}
	}
}

func isReady(workload *object) bool {
	number := func(field ...string) int64 {
		n, _, _ := unstructured.NestedInt64(workload.Object, field...)
		return n
	}
	return number("status", "observedGeneration") >= workload.GetGeneration() &&
		number("status", "readyReplicas") >= number("spec", "replicas") &&
		number("status", "numberReady") >= number("status", "desiredNumberScheduled")
}

package rescue

import (
	"context"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// users tells which objects of a release its live workloads, and the pods of its namespaces, use.
// It reads them when it is first asked. If it cannot, everything is in use.
type users struct{ uses func() ([]use, error) }

// A use is one reference on the way from a pod or a workload, which is its user.
type use struct {
	user    string
	since   time.Time // when that was created
	started bool
	// succeeded is when it did, and zero for a user that is live.
	succeeded time.Time

	to   graph.Key
	keys []string // of a Secret or ConfigMap; none for all
	// right is set if the way leads through a binding, which the pod can start without.
	right bool
	pull  bool // it names a pull Secret
}

func (r *Run) users(ctx context.Context, t *timeline.Helm) *users {
	return &users{sync.OnceValues(func() ([]use, error) {
		live, err := r.liveUsers(ctx, t)
		if err != nil {
			return nil, err
		}
		objects, whose := slices.Clone(t.Documents), map[*manifest.Object]use{}
		for o, start := range live {
			object, err := kube.AsManifest(o)
			if err != nil {
				return nil, err
			}
			objects, whose[object] = append(objects, object), start
		}
		var uses []use
		for _, n := range graph.New(objects, t.Options).Nodes {
			if start, isLive := whose[n.Object]; isLive {
				start.to = n.Key
				uses = append(uses, start.through(n.Refs, map[*graph.Referent]bool{})...)
			}
		}
		return uses, nil
	})}
}

// through returns a use, and all that it leads to through some references.
func (u use) through(refs []graph.Ref, seen map[*graph.Referent]bool) []use {
	uses := []use{u}
	for _, ref := range refs {
		if ref.Relation == graph.Follows {
			continue
		}
		next := u
		next.to, next.keys, next.pull = ref.To.Key, nil, ref.ToPullSecret()
		next.right = u.right || ref.Relation == graph.Grants
		if ref.Relation == graph.Uses && ref.To.Key.Class() == graph.Config {
			next.keys = ref.DataKeys()
		}
		var onward []graph.Ref
		if !seen[ref.To] {
			seen[ref.To], onward = true, slices.Collect(ref.To.Onward())
		}
		uses = append(uses, next.through(onward, seen)...)
	}
	return uses
}

// liveUsers returns the pods that have not failed, and the release's workloads. A hook's pod counts only while a container of it runs.
func (r *Run) liveUsers(ctx context.Context, t *timeline.Helm) (map[*kube.Object]use, error) {
	var pods []*kube.Object
	var workloads []*graph.Node
	hookNames, listed := map[kube.Ref]bool{}, map[string]bool{"": true}
	for _, n := range t.Nodes {
		if !t.Ordinary(n) && n.Awaited() {
			hookNames[kube.Ref{Type: kube.Kind{Kind: n.Kind}, Namespace: n.Key.Namespace, Name: n.Name}] = true
		} else if len(n.Pods) > 0 && !n.Awaited() && n.Name != "" {
			workloads = append(workloads, n)
		}
		if !listed[n.Key.Namespace] {
			listed[n.Key.Namespace] = true
			more, err := r.Cluster.List(ctx, kube.Query{Type: kube.Pod, Namespace: n.Key.Namespace, Fields: "status.phase!=Failed"})
			if err != nil {
				return nil, err
			}
			pods = append(pods, more...)
		}
	}
	found := map[*kube.Object]use{}
	for _, o := range pods {
		pod, owner := kube.As[core.Pod](o), kube.Ref{Type: kube.Kind{Kind: "Pod"}, Namespace: o.GetNamespace(), Name: o.GetName()}
		if controller := metav1.GetControllerOf(pod); controller != nil {
			owner.Type.Kind, owner.Name = controller.Kind, controller.Name
		}
		if since := pod.CreationTimestamp.Time; pod.Status.Phase == core.PodSucceeded {
			found[o] = use{user: owner.String(), since: since, succeeded: endOf(pod)}
		} else if !hookNames[owner] || (kube.IsRunning(pod) && pod.DeletionTimestamp == nil) {
			found[o] = use{user: owner.String(), since: since, started: kube.HasStarted(pod)}
		}
	}
	live, errs := r.getAll(ctx, workloads)
	for i, o := range live {
		if errs[i] != nil {
			return nil, errs[i]
		} else if o != nil && o.GetDeletionTimestamp() == nil {
			found[o] = use{user: kube.RefOf(o).String(), since: o.GetCreationTimestamp().Time, started: mayHaveStarted(o, pods)}
		}
	}
	return found, nil
}

// endOf returns when a pod's last container ended or, if that is not known, a time still to come.
func endOf(pod *core.Pod) time.Time {
	for _, c := range slices.Backward(kube.Containers(pod)) {
		if c.State.Terminated != nil {
			return c.State.Terminated.FinishedAt.Time
		}
	}
	return time.Now().Add(time.Hour)
}

// mayHaveStarted is false only for a workload whose first pods are still waiting, or have never been made.
func mayHaveStarted(workload *kube.Object, pods []*kube.Object) bool {
	selector, selects, _ := unstructured.NestedStringMap(workload.Object, "spec", "selector", "matchLabels")
	replicas, scales, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	return !selects || scales && replicas == 0 || slices.ContainsFunc(pods, func(pod *kube.Object) bool {
		replacement := pod.GetCreationTimestamp().Sub(workload.GetCreationTimestamp().Time) > time.Minute
		return pod.GetNamespace() == workload.GetNamespace() && labels.SelectorFromSet(selector).Matches(labels.Set(pod.GetLabels())) &&
			(replacement || kube.HasStarted(kube.As[core.Pod](pod)))
	})
}

// find returns the first by name of the live users whose use of an object counts, or "".
func (u *users) find(object graph.Key, counts func(use) bool) string {
	return u.findAny(object, func(use use) bool { return use.succeeded.IsZero() && counts(use) })
}

// reader returns a pod that has succeeded with a live Secret, or "". The hung hook of an earlier run starts as soon as it has what it lacked.
func (u *users) reader(live *kube.Object) string {
	return u.findAny(keyOf(kube.RefOf(live)), func(use use) bool {
		return use.to.Type == graph.Secret && !use.pull && use.succeeded.After(live.GetCreationTimestamp().Add(-time.Second))
	})
}

func (u *users) findAny(object graph.Key, counts func(use) bool) string {
	uses, err := u.uses()
	if err != nil {
		return "pods that cannot be listed"
	}
	name := ""
	for _, use := range uses {
		same := use.to.Type == object.Type && use.to.Name == object.Name && (use.to.Namespace == "" || object.Namespace == "" || use.to.Namespace == object.Namespace)
		if same && counts(use) && (name == "" || use.user < name) {
			name = use.user
		}
	}
	return name
}

// of returns who uses a live object, or "". Rights that came after a pod are not what it relies on.
func (u *users) of(live *kube.Object) string {
	return u.find(keyOf(kube.RefOf(live)), func(use use) bool { return !use.right || !use.since.Before(live.GetCreationTimestamp().Time) })
}

// ofKey returns who names a key, or "".
func (u *users) ofKey(object graph.Key, key string) string {
	return u.find(object, func(use use) bool { return slices.Contains(use.keys, key) })
}

// started reports whether a container has started with an object.
func (u *users) started(object graph.Key) bool {
	return u.find(object, func(use use) bool { return use.started }) != ""
}

func (u *users) startedWithKey(object graph.Key, key string) bool {
	return u.find(object, func(use use) bool { return use.started && slices.Contains(use.keys, key) }) != ""
}

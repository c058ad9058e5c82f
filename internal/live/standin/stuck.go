package standin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// stuckInterval is how often the hooks are looked at. A quick install ends before the first look.
const stuckInterval = 3 * time.Second

// eventsUnderWay lists the hook events that Helm runs while a release has a status.
var eventsUnderWay = map[release.Status][]hooks.Event{
	release.StatusPendingInstall: {hooks.PreInstall, hooks.PostInstall},
	release.StatusPendingUpgrade: {hooks.PreUpgrade, hooks.PostUpgrade},
	release.StatusUninstalling:   {hooks.PreDelete, hooks.PostDelete},
}

// explainStuckHooks gives the cluster's reason, once, for each hook whose pod cannot be created or started.
func (r *run) explainStuckHooks(ctx context.Context, name string) {
	var watched []*graph.Node
	for known := false; !known || len(watched) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(stuckInterval):
		}
		if !known { // only the record has the hooks that Helm 3 runs: a name may be random
			watched, known = r.hooksUnderWay(ctx, name)
		}
		for _, n := range slices.Clone(watched) {
			reason, err := r.cluster.whyStuck(ctx, n)
			if apierrors.IsForbidden(err) {
				return
			} else if reason != "" {
				r.sayf("Helm is waiting for %s, whose pod cannot start: %s", n, reason)
				watched = slices.DeleteFunc(watched, func(m *graph.Node) bool { return m == n })
			}
		}
	}
}

func (r *run) hooksUnderWay(ctx context.Context, name string) (pods []*graph.Node, recorded bool) {
	stored, err := r.command.Status(ctx, name, 0)
	events := eventsUnderWay[stored.Info.Status]
	if err != nil || events == nil {
		return nil, false
	}
	t, err := selector{graph: graph.Options{Namespace: stored.Namespace}}.survey(stored.HookStream())
	if err != nil {
		return nil, true
	}
	return slices.DeleteFunc(t.Nodes, func(n *graph.Node) bool { return !n.Awaited() || n.Name == "" || !t.Hook(n).RunsAt(events...) }), true
}

// hookPods returns a live Job or Pod, if it is there, and its pods.
func (c *cluster) hookPods(ctx context.Context, n *graph.Node) (*object, []object, error) {
	live, err := c.get(ctx, n.Get("apiVersion").Text(), n.Kind, n.Key.Namespace, n.Name)
	if live == nil {
		return nil, nil, err
	} else if n.Is(graph.BarePod) {
		return live, []object{*live}, nil
	}
	selector, _, _ := unstructured.NestedStringMap(live.Object, "spec", "selector", "matchLabels")
	pods, err := c.list(ctx, "Pod", n.Key.Namespace, metav1.ListOptions{LabelSelector: labels.FormatLabels(selector)})
	return live, pods, err
}

func (c *cluster) list(ctx context.Context, kind, namespace string, options metav1.ListOptions) ([]object, error) {
	client, err := c.resource(ctx, "v1", kind, namespace)
	if err != nil {
		return nil, err
	}
	list, err := client.List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// progress is what matters here of the status of a Job or a Pod.
type progress struct {
	Status struct {
		Phase                 string            `json:"phase"`
		Succeeded             int               `json:"succeeded"`
		Failed                int               `json:"failed"`
		InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
		ContainerStatuses     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	State struct {
		Waiting *struct {
			Reason  string `json:"reason"`
			Message string `json:"message"`
		} `json:"waiting"`
	} `json:"state"`
}

func progressOf(o *object) progress {
	var p progress
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &p) // what cannot be read has not happened
	return p
}

// hasStarted reports whether any container of a hook has run.
func hasStarted(hook *object, pods []object) bool {
	status := progressOf(hook).Status
	return status.Succeeded+status.Failed > 0 || slices.ContainsFunc(pods, func(pod object) bool {
		status := progressOf(&pod).Status
		return status.Phase != "Pending" || slices.ContainsFunc(status.InitContainerStatuses, func(c containerStatus) bool { return c.State.Waiting == nil })
	})
}

// whyStuck returns the cluster's reason why a hook's pod does not start, or "".
func (c *cluster) whyStuck(ctx context.Context, n *graph.Node) (string, error) {
	live, pods, err := c.hookPods(ctx, n)
	if live == nil || err != nil || len(pods) > 0 && !slices.ContainsFunc(pods, func(pod object) bool { return progressOf(&pod).Status.Phase == "Pending" }) {
		return "", err
	}
	subject := live // with no pod, the Job says why there is none
	if len(pods) > 0 {
		subject = &pods[len(pods)-1]
	} else if hasStarted(live, nil) {
		return "", nil
	}
	events, err := c.list(ctx, "Event", n.Key.Namespace, metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(subject.GetUID())})
	if err != nil {
		return "", err
	}
	status := progressOf(subject).Status
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
			return waiting.Reason + ": " + waiting.Message, nil
		}
	}
	if len(events) == 0 {
		return "", nil
	}
	message, _, _ := unstructured.NestedString(events[len(events)-1].Object, "message")
	return message, nil
}

// ExplainStatus tells at which hook a stored release is waiting or has failed,
// with the cluster's reason if that hook's pod has not started.
func ExplainStatus(ctx context.Context, command helm.Command, stored helm.Release) []string {
	if status := stored.Info.Status; eventsUnderWay[status] == nil && status != release.StatusFailed {
		return nil
	}
	line := fmt.Sprintf("%s/%s is %s at revision %d", stored.Namespace, stored.Name, stored.Info.Status, stored.Version)
	stored.Hooks = slices.DeleteFunc(slices.Clone(stored.Hooks), func(hook *release.Hook) bool {
		return hook.LastRun.Phase == "" || hook.LastRun.Phase == release.HookPhaseSucceeded
	})
	t, err := selector{graph: graph.Options{Namespace: stored.Namespace}}.survey(stored.HookStream())
	if err != nil || len(t.Nodes) == 0 {
		return []string{line}
	}
	hook := t.Nodes[0]
	if line += ", and " + hook.String() + " has not finished"; hook.Awaited() {
		if reason, _ := newCluster(command).whyStuck(ctx, hook); reason != "" {
			line += ": " + reason
		}
	}
	return []string{line}
}

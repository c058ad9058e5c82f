package record

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Revision is one record.
type Revision struct {
	helm.Release
	// These are zero unless the record is a Secret or a ConfigMap.
	UID     types.UID
	Created time.Time
	Stored  *kube.Object

	once     sync.Once
	timeline *timeline.Helm
	err      error
}

// Timeline returns the revision's objects and hooks.
func (r *Revision) Timeline() (*timeline.Helm, error) {
	r.once.Do(func() { r.timeline, r.err = Survey(r.Stream(), graph.Options{Namespace: r.Namespace}) })
	return r.timeline, r.err
}

// Survey reads manifests.
func Survey(manifests string, options graph.Options) (*timeline.Helm, error) {
	stream, err := manifest.Read(strings.NewReader(manifests))
	if err != nil {
		return nil, err
	}
	return timeline.NewHelm(stream.Objects, options), nil
}

// Ordinary returns the ordinary object of a key, or nil.
func Ordinary(t *timeline.Helm, key graph.Key) *graph.Node {
	twins := t.Find(key)
	if i := slices.IndexFunc(twins, t.Ordinary); i >= 0 {
		return twins[i]
	}
	return nil
}

// RefOf returns the name in the cluster of an object of a release.
func RefOf(n *graph.Node) kube.Ref {
	return kube.Kind{APIVersion: n.Get("apiVersion").Text(), Kind: n.Kind}.Named(n.Key.Namespace, n.Name)
}

// Ran reports whether Helm has started a hook for this revision. A rollback's record starts out with the runs of the one that it restores.
func (r *Revision) Ran(hook *release.Hook) bool {
	return hook.LastRun.Phase != "" && !hook.LastRun.StartedAt.Before(r.Info.LastDeployed)
}

// Succeeded reports whether a hook has run to its end for this revision.
func (r *Revision) Succeeded(hook *release.Hook) bool {
	return r.Ran(hook) && hook.LastRun.Phase == release.HookPhaseSucceeded
}

// Current returns the hook that Helm started last, or nil.
func (r *Revision) Current() *release.Hook {
	var last *release.Hook
	for _, hook := range r.Hooks {
		if r.Ran(hook) && !RunsOnlyAt(hook, hooks.Test) && (last == nil || !hook.LastRun.StartedAt.Before(last.LastRun.StartedAt)) {
			last = hook
		}
	}
	return last
}

// RunsAt reports whether a stored hook has the event.
func RunsAt(hook *release.Hook, event hooks.Event) bool {
	return slices.Contains(hook.Events, release.HookEvent(event))
}

// RunsOnlyAt reports whether a stored hook has no other event.
func RunsOnlyAt(hook *release.Hook, event hooks.Event) bool {
	return len(hook.Events) == 1 && RunsAt(hook, event)
}

// Events returns the events before and after the objects, in the command that has left
// the record as it is. They are "" where the status and Helm's description do not tell.
func (r *Revision) Events() (pre, post hooks.Event) {
	says := func(start string) bool { return strings.HasPrefix(r.Info.Description, start) }
	switch status := r.Info.Status; {
	case status == release.StatusUninstalling || status == release.StatusUninstalled:
		return hooks.PreDelete, hooks.PostDelete
	case status == release.StatusPendingInstall || r.Version == 1:
		return hooks.PreInstall, hooks.PostInstall
	case status == release.StatusPendingUpgrade || says("Upgrade "):
		return hooks.PreUpgrade, hooks.PostUpgrade
	case status == release.StatusPendingRollback || says("Rollback "):
		return hooks.PreRollback, hooks.PostRollback
	case strings.Contains(r.Info.Description, "failed: failed pre-install"): // under --replace
		return hooks.PreInstall, hooks.PostInstall
	}
	return "", ""
}

// MarkedFailed starts the description of a revision that hookorder has marked failed.
const MarkedFailed = "Marked failed by hookorder: "

// Stopped reports whether the record proves that Helm gave up during the pre-install or pre-upgrade
// hooks, and so applied no ordinary object. A record that was pending proves nothing:
// Helm writes it as each hook starts, and not again until the very end.
func (r *Revision) Stopped() bool {
	pre, post := r.Events()
	switch {
	case r.Info.Status.IsPending() || r.Info.Status == release.StatusDeployed || strings.HasPrefix(r.Info.Description, MarkedFailed):
		return false
	case pre != hooks.PreInstall && pre != hooks.PreUpgrade:
		return false
	case strings.Contains(r.Info.Description, "failed: failed pre-install") || strings.Contains(r.Info.Description, "failed: pre-upgrade hooks failed"):
		return true
	}
	// Helm was interrupted. Only a hook of no later event shows that it was still at the first.
	current := r.Current()
	return current != nil && RunsAt(current, pre) && slices.ContainsFunc(r.Hooks, func(hook *release.Hook) bool {
		return RunsAt(hook, pre) && !r.Succeeded(hook) && (!r.Ran(hook) || !RunsAt(hook, post))
	})
}

// HasFailed reports whether its command has. Helm may since have marked it superseded.
func (r *Revision) HasFailed() bool {
	description := r.Info.Description
	return r.Info.Status == release.StatusFailed || strings.Contains(description, " failed: ") || strings.HasPrefix(description, MarkedFailed)
}

// Since tells the revision's status, and when its command began.
func (r *Revision) Since() string {
	began := r.Info.LastDeployed.UTC().Format(time.DateTime)
	return fmt.Sprintf("%s is %s at revision %d, since %s UTC", r.Name, r.Info.Status, r.Version, began)
}

// CauseAnnotation has, on the record of a failed revision, one line on its cause.
const CauseAnnotation = "hookorder/cause"

// Cause returns that line, or "".
func (r *Revision) Cause() string {
	if r.Stored == nil {
		return ""
	}
	return r.Stored.GetAnnotations()[CauseAnnotation]
}

// WithCause returns the stored record with a cause noted on it.
func (r *Revision) WithCause(cause string) (*kube.Object, error) {
	stored := r.Stored.DeepCopy()
	return stored, unstructured.SetNestedField(stored.Object, cause, "metadata", "annotations", CauseAnnotation)
}

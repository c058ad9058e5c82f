package record

import (
	"context"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// Helm 3 patches from the last deployed revision, and not from what a failed one has applied since. So a field
// that only the failed one had stays for ever. Under any Helm, its changes stay until a deploy gets past its hooks.

// defaulted are the fields that the API server fills in. That one has a failed revision's value shows nothing.
var defaulted = strings.Fields(`apiVersion backoffLimit concurrencyPolicy defaultMode dnsPolicy externalTrafficPolicy failedJobsHistoryLimit
	failureThreshold imagePullPolicy internalTrafficPolicy maxSurge maxUnavailable minReplicas nodePort partition periodSeconds podManagementPolicy
	progressDeadlineSeconds protocol replicas restartPolicy revisionHistoryLimit scheme schedulerName serviceAccount sessionAffinity storageClassName
	successThreshold successfulJobsHistoryLimit suspend targetPort terminationGracePeriodSeconds terminationMessagePath terminationMessagePolicy
	timeoutSeconds type volumeMode`)

// AppliedFailures returns the last few failed revisions that may have got past their hooks, the latest first.
func (h *History) AppliedFailures(ctx context.Context) []*Revision {
	const most = 5
	var failures []*Revision
	for _, entry := range slices.Backward(h.Entries) {
		if entry.Status != release.StatusFailed || len(failures) == most {
			continue
		}
		if revision, err := h.Load(ctx, entry.Version); err == nil && !revision.Stopped() {
			failures = append(failures, revision)
		}
	}
	return failures
}

// A Change is the fields of one object to which a revision gave other values than some release does.
type Change struct {
	Ref kube.Ref
	// Node is the object in that release.
	Node   *graph.Node
	fields map[string]string
}

// ChangesFrom returns how the revision's objects differ from those of the same names in a release.
func (r *Revision) ChangesFrom(other *timeline.Helm) []Change {
	own, err := r.Timeline()
	if err != nil {
		return nil
	}
	var changes []Change
	for _, n := range own.OrdinaryNodes() {
		twin := Ordinary(other, n.Key)
		if twin == nil {
			continue
		}
		fields, wanted := FieldsOf(n), FieldsOf(twin)
		maps.DeleteFunc(fields, func(path, value string) bool {
			stated, isStated := wanted[path]
			return stated == value || (!isStated && slices.Contains(defaulted, path[strings.LastIndex(path, ".")+1:]))
		})
		if len(fields) > 0 {
			changes = append(changes, Change{RefOf(n), twin, fields})
		}
	}
	return changes
}

// FieldsOf returns those of an object of a release, or nil for none.
func FieldsOf(n *graph.Node) map[string]string {
	if n == nil {
		return nil
	}
	object, err := ObjectOf(n)
	if err != nil {
		return nil
	}
	return kube.Fields(object)
}

// FieldsStillIn returns the paths at which a live object, which may be nil, has the change.
func (c Change) FieldsStillIn(live *kube.Object) []string {
	if live == nil {
		return nil
	}
	now := kube.Fields(live)
	var paths []string
	for path, value := range c.fields {
		if current, present := now[path]; present && current == value {
			paths = append(paths, strings.TrimSuffix(strings.TrimSuffix(path, ".name"), ".value"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

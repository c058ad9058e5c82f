package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// Helm 3 patches from the last deployed revision, and not from what a failed one has applied since. So a field
// that only the failed one had stays for ever. Under any Helm, its changes stay until a deploy gets past its hooks.

var leftover = &explain.Kind{Reason: "leftover", Says: "still has changes of a revision that failed"}

// defaulted are the fields that the API server fills in. That one has a failed revision's value shows nothing.
var defaulted = strings.Fields(`apiVersion backoffLimit concurrencyPolicy defaultMode dnsPolicy externalTrafficPolicy failedJobsHistoryLimit
	failureThreshold imagePullPolicy internalTrafficPolicy maxSurge maxUnavailable minReplicas nodePort partition periodSeconds podManagementPolicy
	progressDeadlineSeconds protocol replicas restartPolicy revisionHistoryLimit scheme schedulerName serviceAccount sessionAffinity storageClassName
	successThreshold successfulJobsHistoryLimit suspend targetPort terminationGracePeriodSeconds terminationMessagePath terminationMessagePolicy
	timeoutSeconds type volumeMode`)

// leftovers returns the objects that have fields as a failed revision gave them, and not as the deployed one does.
func (e *Examiner) leftovers(history *record.History) []explain.Cause {
	deployed, err := history.Load(e.ctx, history.Latest(release.StatusDeployed).Version)
	if err != nil {
		return nil
	}
	var causes []explain.Cause
	seen := map[string]bool{}
	for _, failed := range e.appliedFailures(history) {
		for _, suspect := range changesOf(failed, deployed) {
			if seen[suspect.ref.String()] {
				continue
			}
			live, _ := e.setting.Cluster.Get(e.ctx, suspect.ref)
			fields := suspect.fieldsStillIn(live)
			if len(fields) == 0 {
				continue
			}
			seen[suspect.ref.String()] = true
			found := leftover.Of(suspect.ref, fmt.Sprintf("left over from revision %d, and not as in revision %d: %s", failed.Version, deployed.Version, strings.Join(fields, ", ")))
			causes = append(causes, found.Then("To correct that by hand, run %s.", e.observer.Place.Kubectl("edit", suspect.ref, "--field-manager helm")))
		}
	}
	return causes
}

// appliedFailures returns the last few failed revisions that may have got past their hooks, the latest first.
func (e *Examiner) appliedFailures(history *record.History) []*record.Revision {
	const most = 5
	var failures []*record.Revision
	for _, entry := range slices.Backward(history.Entries) {
		if entry.Status != release.StatusFailed || len(failures) == most {
			continue
		}
		if revision, err := history.Load(e.ctx, entry.Version); err == nil && !revision.Stopped() {
			failures = append(failures, revision)
		}
	}
	return failures
}

// A change is the fields of one object to which a failed revision gave other values than the deployed one does.
type change struct {
	ref    kube.Ref
	fields map[string]string
}

func changesOf(failed, deployed *record.Revision) []change {
	theirs, err := failed.Timeline()
	ours, ourErr := deployed.Timeline()
	if err != nil || ourErr != nil {
		return nil
	}
	var changes []change
	for _, a := range objectsOf(theirs) {
		wanted := fieldsOf(record.Ordinary(ours, a.Node.Key))
		if wanted == nil {
			continue
		}
		fields := fieldsOf(a.Node)
		maps.DeleteFunc(fields, func(path, value string) bool {
			stated, isStated := wanted[path]
			return stated == value || (!isStated && slices.Contains(defaulted, path[strings.LastIndex(path, ".")+1:]))
		})
		if len(fields) > 0 {
			changes = append(changes, change{a.Ref, fields})
		}
	}
	return changes
}

// fieldsOf returns those of an object of a chart, or nil for none.
func fieldsOf(n *graph.Node) map[string]string {
	if n == nil {
		return nil
	}
	object, err := record.ObjectOf(n)
	if err != nil {
		return nil
	}
	return kube.Fields(object)
}

// fieldsStillIn returns the paths at which a live object, which may be nil, has the change.
func (c change) fieldsStillIn(live *kube.Object) []string {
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

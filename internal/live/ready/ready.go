// Package ready tells when Helm's --wait would end. That is not when the pods work: Helm 3 accepts
// a Deployment with some of them down, and neither Helm waits for one that is paused.
package ready

import (
	batch "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Verdict is what Helm's wait makes of an object, or of all.
type Verdict int

// The verdicts.
const (
	Waiting Verdict = iota
	Ready
	Failed
)

// Rules are those of one Helm, with its flags.
type Rules struct {
	// ByStatus is set for Helm 4, unless it has --wait=legacy.
	ByStatus bool
	// Jobs is --wait-for-jobs.
	Jobs bool
}

// A Lister returns the objects of a query. If it cannot, there are none, and ok is false.
type Lister func(kube.Query) (objects []*kube.Object, ok bool)

// Awaits reports whether an object of the kind can hold Helm up.
func (r Rules) Awaits(kind kube.Kind) bool {
	if r.ByStatus {
		return true
	}
	return helm3Rules[kind] != nil && (kind != kube.Job || r.Jobs)
}

// Judge returns Helm's verdict on a live object.
func (r Rules) Judge(live *kube.Object, list Lister) Verdict {
	kind := kube.RefOf(live).Type
	paused, _, _ := unstructured.NestedBool(live.Object, "spec", "paused")
	switch {
	case !r.Awaits(kind) || (kind == kube.Deployment && paused):
		return Ready
	case !r.ByStatus:
		return helm3Rules[kind](live, list)
	case kind == kube.Job && r.Jobs:
		return finished(kube.As[batch.Job](live))
	}
	result, err := status.Compute(live)
	switch {
	case err != nil:
		return Waiting
	case result.Status == status.FailedStatus:
		return Failed
	}
	return readyIf(result.Status == status.CurrentStatus)
}

// Together returns the verdict on a release, from those on its objects in the order of their install.
// Helm 3 looks no further than the first that is not ready. Helm 4 waits until none is on its way.
func (r Rules) Together(verdicts []Verdict) Verdict {
	together := Ready
	for _, verdict := range verdicts {
		if verdict == Waiting || (verdict == Failed && !r.ByStatus) {
			return verdict
		}
		together = max(together, verdict)
	}
	return together
}

func finished(job *batch.Job) Verdict {
	if kube.JobCondition(job, batch.JobFailed) != nil {
		return Failed
	}
	return readyIf(kube.JobCondition(job, batch.JobComplete) != nil)
}

func readyIf(condition bool) Verdict {
	if condition {
		return Ready
	}
	return Waiting
}

package explain

import (
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// terminating is for an object that is being deleted, and has not gone. Nothing else about it matters then.
var terminating = &Kind{Reason: "terminating", Says: "is being deleted", Rank: lacksSomething}

// briefly is how long a controller's finalizer may take with nothing wrong.
const briefly = 30 * time.Second

func (l *look) termination(live *kube.Object) []Cause {
	finalizers := live.GetFinalizers()
	found := cause("it goes once what it holds has gone")
	if len(finalizers) > 0 {
		found = cause("it stays until its finalizer %s is removed, and then it is gone", strings.Join(finalizers, ", "))
	}
	if l.awaited.Type == kube.Claim {
		found = found.and("It goes with its data once no pod mounts it.")
	}
	found = l.withFinalizerStep(found, kube.RefOf(live), finalizers)
	return one(found.quietIf(l.Now.Sub(live.GetDeletionTimestamp().Time) < briefly))
}

// withFinalizerStep adds how to remove finalizers, unless one is Kubernetes' own: those guard data, or a cloud's resources.
func (l *look) withFinalizerStep(found Cause, object kube.Ref, finalizers []string) Cause {
	isBuiltIn := func(name string) bool {
		return !strings.Contains(name, ".") || strings.Contains(name, "kubernetes.io/")
	}
	if len(finalizers) == 0 || slices.ContainsFunc(finalizers, isBuiltIn) {
		return found
	}
	remove := l.Place.Kubectl("patch", object, `--type merge -p '{"metadata":{"finalizers":null}}'`)
	return found.Then("Start the controller that removes that finalizer. If it is gone for good, and its clean-up may be left undone, run %s.", remove)
}

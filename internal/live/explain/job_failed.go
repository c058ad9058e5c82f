package explain

import (
	"cmp"
	"slices"
	"strings"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// jobFailed is for a Job whose pods no longer tell why.
var jobFailed = register(&Kind{
	Reason:     "failed",
	Says:       "failed",
	Rank:       blocked,
	Rules:      []string{"late-dependency", "missing-right", "subject-namespace", "late-service"},
	LastResort: true,
	About:      only(kube.Job),
	InObject: func(l *look, live *kube.Object) []Cause {
		failure := jobFailure(kube.As[batch.Job](live))
		if failure == nil {
			return nil
		}
		found := cause("%s", cmp.Or(failure.Message, failure.Reason, "the Job has failed"))
		if e := l.lastObstacle(live); e != nil {
			found = found.and("Its pod could not start: %s", e.Message)
		}
		return one(found)
	},
})

// lastObstacle returns the last warning that has kept a Job's pod from starting, or nil. A Job at its deadline deletes its pods, but their events stay.
func (l *look) lastObstacle(job *kube.Object) *core.Event {
	reasons := []string{"Failed", "FailedAttachVolume", "FailedCreate", "FailedCreatePodSandBox", "FailedMount", "FailedScheduling", "ErrImageNeverPull"}
	vague := []string{"Error: ErrImagePull", "Error: ImagePullBackOff", "Error: ErrImageNeverPull"}
	return latest(l.allWarnings(job.GetNamespace()).items, func(e *core.Event) bool {
		about := e.InvolvedObject
		isOurs := about.UID == job.GetUID() || (about.Kind == kube.Pod.Kind && isGeneratedFrom(job.GetName()+"-", about.Name))
		isRecent := !lastSeen(e).Before(job.GetCreationTimestamp().Time)
		return isOurs && isRecent && slices.Contains(reasons, e.Reason) && !slices.Contains(vague, e.Message)
	})
}

// MaxPrefix is how much of a generateName the API server keeps. It adds five characters.
const MaxPrefix = 58

// isGeneratedFrom reports whether the API server may have made a name from a prefix.
func isGeneratedFrom(prefix, name string) bool {
	suffix, found := strings.CutPrefix(name, prefix[:min(len(prefix), MaxPrefix)])
	return found && len(suffix) == 5 && !strings.Contains(suffix, "-")
}

// OnlyFailed reports whether a cause says no more than that a Job has failed.
func (c Cause) OnlyFailed() bool { return c.Kind == jobFailed }

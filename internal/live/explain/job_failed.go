package explain

import (
	"cmp"

	batch "k8s.io/api/batch/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// jobFailed is for a Job whose pods no longer tell why.
var jobFailed = register(&Kind{
	Reason:     "failed",
	Says:       "failed",
	Rank:       blocked,
	Rules:      []string{"late-dependency", "missing-right", "subject-namespace", "late-service"},
	LastResort: true,
	InObject: func(l *look, live *kube.Object) []Cause {
		if l.awaited.Type != kube.Job {
			return nil
		}
		failure := jobFailure(kube.As[batch.Job](live))
		if failure == nil {
			return nil
		}
		return one(cause("%s", cmp.Or(failure.Message, failure.Reason, "the Job has failed")))
	},
})

// OnlyFailed reports whether a cause says no more than that a Job has failed.
func (c Cause) OnlyFailed() bool { return c.Kind == jobFailed }

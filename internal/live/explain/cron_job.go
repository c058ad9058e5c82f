package explain

import (
	batch "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

var _ = register(&Kind{
	Reason:   "cron-job",
	Says:     "has failed in its last run",
	Rank:     crashed,
	Warning:  true,
	About:    only(kube.CronJob),
	InObject: (*look).failedRun,
})

func (l *look) failedRun(live *kube.Object) []Cause {
	jobs, _ := l.listIfAllowed(kube.Query{Type: kube.Job, Namespace: live.GetNamespace()})
	var last *kube.Object
	for _, job := range jobs {
		hasEnded := kube.JobCondition(kube.As[batch.Job](job), batch.JobComplete, batch.JobFailed) != nil
		if hasEnded && metav1.IsControlledBy(job, live) && (last == nil || job.GetCreationTimestamp().After(last.GetCreationTimestamp().Time)) {
			last = job
		}
	}
	if last == nil {
		return nil
	}
	// The Job of a later run that has succeeded may not have been kept.
	succeeded := kube.As[batch.CronJob](live).Status.LastSuccessfulTime
	if jobFailure(kube.As[batch.Job](last)) == nil || (succeeded != nil && succeeded.After(last.GetCreationTimestamp().Time)) {
		return nil
	}
	run := &look{l.Snapshot, l.Question, Awaited{Ref: kube.RefOf(last), Node: l.awaited.Node}}
	inner := run.ended(last, run.inPods(run.podsOf(last)))[0]
	return one(Cause{Detail: inner.Detail, Pod: inner.Pod, Container: inner.Container}.and("That run was %s.", run.awaited.Ref))
}

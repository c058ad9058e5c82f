package diagnose

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// Terminating returns the objects of a chart that are being deleted. Helm takes such an object over, and it then vanishes.
func (e *Examiner) Terminating(chart *timeline.Helm) []explain.Cause {
	q := explain.Question{Chart: chart, Awaited: e.mayBeTerminating(objectsOf(chart)), Place: e.Place, Leaving: true}
	var causes []explain.Cause
	for _, state := range e.Explain(q) {
		causes = append(causes, state.Causes...)
	}
	return e.revealAll(causes)
}

// mayBeTerminating spares a healthy install a request for each object: it lists the names of each kind once.
func (e *Examiner) mayBeTerminating(objects []explain.Awaited) []explain.Awaited {
	byKind := map[kube.Query][]explain.Awaited{}
	for _, a := range objects {
		q := kube.Query{Type: a.Type, Namespace: a.Namespace, Labels: copies.ManagerLabel + "=" + copies.Manager, MetadataOnly: true}
		byKind[q] = append(byKind[q], a)
	}
	var suspects []explain.Awaited
	for q, ofKind := range byKind {
		listed, err := e.setting.Cluster.List(e.ctx, q)
		if err != nil || slices.ContainsFunc(listed, func(o *kube.Object) bool { return o.GetDeletionTimestamp() != nil }) {
			suspects = append(suspects, ofKind...)
		}
	}
	slices.SortFunc(suspects, func(a, b explain.Awaited) int { return a.Node.Index - b.Node.Index })
	return suspects
}

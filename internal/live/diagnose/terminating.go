package diagnose

import (
	"maps"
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
	queries := slices.Collect(maps.Keys(byKind))
	suspects := make([][]explain.Awaited, len(queries))
	kube.SideBySide(queries, kube.FewAtOnce, func(i int, q kube.Query) {
		listed, err := e.setting.Cluster.List(e.ctx, q)
		if err != nil || slices.ContainsFunc(listed, func(o *kube.Object) bool { return o.GetDeletionTimestamp() != nil }) {
			suspects[i] = byKind[q]
		}
	})
	return slices.SortedFunc(slices.Values(slices.Concat(suspects...)), func(a, b explain.Awaited) int { return a.Node.Index - b.Node.Index })
}

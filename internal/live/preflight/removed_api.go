package preflight

import (
	"errors"
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// removedAPI is for what Helm is about to write.
func (q *inquiry) removedAPI(s *step) []check.Finding {
	if !errors.Is(s.err, kube.ErrNotServed) || s.deed == deletes || q.isDefinedByInstall(s) {
		return nil
	}
	way := cure.Action(cure.Advice("install what defines that kind, or use a version that is served"))
	served := q.Cluster.VersionOf(q.ctx, s.ref.Type)
	switch {
	case q.Event == hooks.PreRollback:
		way = cure.Advice("upgrade to the old chart, with a version that is served")
	case q.Event == hooks.PreDelete:
		way = cure.With{Flags: []string{"no-hooks"}, Effect: "skips every hook"}
	case q.chartDefines(s):
		way = q.applyCRDs()
	case served != "":
		way = cure.Advice("change it to " + served)
	}
	f := found(check.RemovedAPI, s.node, "is of "+s.ref.Type.APIVersion+", where the cluster has no such kind", nil, way)
	if s.deed == runsHook { // whose kind Helm looks up only when its turn has come
		return q.weigh(s, &refusal{Finding: f, grounds: q.schemaGrounds(s)})
	}
	if q.isMendedByDeploy(s, &refusal{grounds: q.schemaGrounds(s)}) {
		return nil
	}
	return []check.Finding{f}
}

// removedAPIsOfRecord is for the base revision, which Helm reads back for every upgrade, rollback and uninstall.
func (q *inquiry) removedAPIsOfRecord() []check.Finding {
	if q.base == nil {
		return nil
	}
	base, _ := q.base.Timeline() // the steps have come from it
	var findings []check.Finding
	seen := map[kube.Kind]bool{}
	for _, n := range base.Nodes {
		kind := record.RefOf(n).Type
		isRead := base.Ordinary(n) && (q.Event != hooks.PreDelete || !timeline.Kept(n))
		if !isRead || seen[kind] {
			continue
		}
		seen[kind] = true
		if !q.Cluster.Lacks(q.ctx, kind) || q.isChanged(definitions.only(func(crd *step) bool { return crd.isAbsent && defines(crd.node, n) }), nil) {
			continue
		}
		ways := []cure.Action{cure.Advice("rewrite the record with the plugin helm-mapkubeapis")}
		if !isBuiltIn(kind) {
			ways = []cure.Action{
				cure.Advice("have its CRD serve " + kind.APIVersion + " again, for one deploy"),
				cure.Advice("rewrite the record with the plugin helm-mapkubeapis and a --mapfile for this kind"),
			}
		}
		heading := fmt.Sprintf("is in Helm's record of revision %d as %s, which the cluster does not serve", q.base.Version, kind.APIVersion)
		f := found(check.RemovedAPI, n, heading, nil, ways...)
		f.Keys = []string{"record"}
		findings = append(findings, f)
	}
	return findings
}

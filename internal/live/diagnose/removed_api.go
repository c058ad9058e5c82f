package diagnose

import (
	"fmt"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

var apiRemoved = &explain.Kind{Reason: "removed-api", Says: "is in Helm's record under an API that the cluster does not serve"}

// removedAPI is for a command that fails since Helm cannot read back what it has recorded.
func (s *situation) removedAPI() []explain.Cause {
	standing := s.history.Base()
	if standing.Version == 0 || !s.errorHas("no matches for kind", "failed to delete release") {
		return nil
	}
	x, err := s.examination(s.history, standing.Version)
	if err != nil || x.revision.Stopped() {
		return nil
	}
	return x.unservedKinds()
}

// unservedKinds returns an object of each kind that the revision has, and the cluster does not serve.
func (x *examination) unservedKinds() []explain.Cause {
	var causes []explain.Cause
	seen := map[kube.Kind]bool{}
	for _, a := range objectsOf(x.chart) {
		if seen[a.Type] || !x.Lacks(a.Type) {
			continue
		}
		seen[a.Type] = true
		found := apiRemoved.Of(a.Ref,
			fmt.Sprintf("revision %d has it as %s", x.revision.Version, a.Type.APIVersion),
			"Helm reads that record for every upgrade, rollback and uninstall, so a change to the chart is not enough.")
		found = found.Then("Rewrite the record with the plugin helm-mapkubeapis, and have the chart use a version that is served.")
		if a.Node.IsCustom() {
			found = found.Then("For this kind the plugin needs a --mapfile. Or have its CRD serve %s again, for one upgrade.", a.Type.APIVersion)
		}
		causes = append(causes, x.Reveal(found))
	}
	return causes
}

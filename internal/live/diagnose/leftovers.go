package diagnose

import (
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/record"
)

var leftover = &explain.Kind{Reason: "leftover", Says: "still has changes of a revision that failed"}

// leftovers returns the objects that have fields as a failed revision gave them, and not as the deployed one does.
func (e *Examiner) leftovers(history *record.History) []explain.Cause {
	deployed := history.Latest(release.StatusDeployed)
	objects, err := history.Objects(e.ctx, deployed.Version)
	if err != nil {
		return nil
	}
	var causes []explain.Cause
	seen := map[string]bool{}
	for _, failed := range history.AppliedFailures(e.ctx) {
		for _, suspect := range failed.ChangesFrom(objects) {
			if seen[suspect.Ref.String()] {
				continue
			}
			live, _ := e.setting.Cluster.Get(e.ctx, suspect.Ref)
			fields := suspect.FieldsStillIn(live)
			if len(fields) == 0 {
				continue
			}
			seen[suspect.Ref.String()] = true
			found := leftover.Of(suspect.Ref, fmt.Sprintf("left over from revision %d, and not as in revision %d: %s", failed.Version, deployed.Version, strings.Join(fields, ", ")))
			causes = append(causes, found.Then("To correct that by hand, run %s.", e.Place.Kubectl("edit", suspect.Ref, "--field-manager helm")))
		}
	}
	return causes
}

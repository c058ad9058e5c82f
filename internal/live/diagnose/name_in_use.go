package diagnose

import (
	"fmt"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/explain"
)

var nameTaken = &explain.Kind{Reason: "name-in-use", Says: "exists already"}

// nameInUse is for `helm install` of a release that has a record.
func (s *situation) nameInUse() []explain.Cause {
	if s.last == nil || s.status().IsPending() || !s.errorHas("a name that is still in use") {
		return nil
	}
	found := nameTaken.Of(releaseRef(s.history), fmt.Sprintf("revision %d is %s", s.last.revision.Version, s.status()))
	if s.history.LastGood(s.ctx) == nil || s.status() == release.StatusUninstalled {
		return []explain.Cause{found.Then("To install it again, run the same command with --replace.")}
	}
	return []explain.Cause{found.Then("To change it, write `upgrade --install` in place of `install`. For a second release, choose another name.")}
}

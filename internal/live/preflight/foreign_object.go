package preflight

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// isForeign is Helm's own check. That comes before the hooks, so none can help, and it names only the first such object.
func (q *inquiry) isForeign(s *step) bool {
	checks := q.Event != hooks.PreRollback && !q.Command.On("take-ownership")
	return checks && s.deed == writes && s.before == nil && s.live != nil && !q.Owns(s.live)
}

func (q *inquiry) foreignObject(s *step) []check.Finding {
	if !q.isForeign(s) {
		return nil
	}
	const rename = cure.Advice("give it another name in the chart")
	annotations := s.live.GetAnnotations()
	owner, namespace := annotations[copies.ReleaseAnnotation], annotations[copies.NamespaceAnnotation]
	if q.isAnotherRelease(namespace, owner) {
		heading := fmt.Sprintf("exists, and belongs to the release %s in %s", owner, namespace)
		return []check.Finding{found(check.ForeignObject, s.node, heading, nil, rename)}
	}
	heading := "exists, and belongs to no release"
	if managers := s.live.GetManagedFields(); len(managers) > 0 {
		heading += ": " + managers[0].Manager + " has written it"
	}
	adopt := cure.With{Flags: []string{"take-ownership"}, Effect: "overwrites it as this release's own"}
	if q.method.applies {
		adopt.Flags = append(adopt.Flags, "force-conflicts")
	}
	return []check.Finding{found(check.ForeignObject, s.node, heading, nil, adopt, rename)}
}

// isAnotherRelease reports whether a release that an object names may still be there.
func (q *inquiry) isAnotherRelease(namespace, name string) bool {
	if name == "" || (name == q.Name && namespace == q.Namespace) {
		return false
	}
	history, err := q.Store.History(q.ctx, namespace, name)
	return err != nil || len(history.Entries) > 0
}

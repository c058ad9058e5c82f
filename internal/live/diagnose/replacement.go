package diagnose

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

var halfReplaced = &explain.Kind{Reason: "half-replaced", Says: "is being replaced"}

// unfinishedReplacement is for a run of --fix immutable-field that has died, or has met an error.
func (s *situation) unfinishedReplacement() []explain.Cause {
	replacement, _ := record.LoadReplacement(s.ctx, s.setting.Cluster, s.history.Namespace, s.history.Name)
	if replacement == nil || !replacement.IsCurrent(s.history) {
		return nil
	}
	set, secret := kube.RefOf(replacement.Object), record.ReplacementRef(s.history.Namespace, s.history.Name)
	// That it is absent is no news, and plain Helm would create it from the chart alone.
	s.summary.Causes = slices.DeleteFunc(s.summary.Causes, func(c explain.Cause) bool { return c.Object() == set.String() })
	found := halfReplaced.Of(set, "--fix immutable-field has begun that, and has not ended. "+secret.String()+" has the object that it creates")
	return []explain.Cause{found.Then("Unless it is still at work, run your deploy again through `hookorder helm`, which finishes it. Plain Helm would not keep its replicas.")}
}

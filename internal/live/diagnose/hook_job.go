package diagnose

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// hookJobSteps is for a hook's Job that outlasts a failed deploy, or that an earlier one has left.
func (s *situation) hookJobSteps() []string {
	const stuckHook = "`hookorder --fix stuck-hook helm ...`"
	x := s.last
	hook, awaited := x.awaitedHook(x.revision.Current())
	if !awaited || hook.Type != kube.Job || x.revision.Succeeded(x.revision.Current()) {
		return nil
	}
	live, _ := s.setting.Cluster.Get(s.ctx, hook.Ref)
	if live == nil || live.GetDeletionTimestamp() != nil {
		return nil
	}
	if live.GetCreationTimestamp().Time.Before(x.revision.Created) {
		if x.asked("stuck-hook") {
			return nil
		}
		return []string{fmt.Sprintf("Helm has stopped at %s, which an earlier run left. To remove that first, run %s.", hook.Ref, stuckHook)}
	}
	causes, stop := x.stateOf(hook).Causes, x.Place.Kubectl("delete", hook.Ref)
	switch {
	case slices.ContainsFunc(causes, func(c explain.Cause) bool { return c.Kind.Crash && !c.Failed }):
		return []string{fmt.Sprintf("%s has retries left, and goes on trying though Helm has stopped waiting for it. To stop it, run %s.", hook.Ref, stop)}
	case slices.ContainsFunc(causes, func(c explain.Cause) bool { return c.Kind.AtWork }):
		return []string{
			fmt.Sprintf("%s is still running, though Helm has stopped waiting for it. To stop it, run %s.", hook.Ref, stop),
			"A retry would cut its work short. Retry with a longer --timeout, as " + stuckHook + ", which first waits for it to end.",
		}
	}
	return nil
}

package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// This is for a Secret or ConfigMap that a failed hook has read before the installer changed it.
var _ = register(&Kind{
	Reason:   "old-value",
	Says:     "still has an old value, which may be the cause",
	Rank:     lacksSomething,
	Explains: true,
	Beside:   (*look).oldValue,
})

func (l *look) oldValue() []Cause {
	hook, n := l.FailedHook, l.awaited.Node
	if hook == nil || (!n.Is(graph.Secret) && !n.Is(graph.ConfigMap)) {
		return nil
	}
	for _, ref := range hook.Refs {
		if ref.To.Key != n.Key || ref.ToPullSecret() {
			continue
		}
		live, _ := l.live()
		if keys := changedKeys(ref, n.Data(), kube.Data(live)); len(keys) > 0 {
			return one(l.withFreshValue(cause("%s reads its %s, to which the chart gives another value", hook, strings.Join(keys, ", ")), ref, live))
		}
	}
	return nil
}

// changedKeys returns those that a reference reads, and whose live value is not the chart's.
func changedKeys(ref graph.Ref, wanted, live map[string]string) []string {
	keys := ref.DataKeys()
	if len(keys) == 0 {
		keys = slices.Sorted(maps.Keys(wanted))
	}
	return slices.DeleteFunc(keys, func(key string) bool {
		old, isLive := live[key]
		value, isWanted := wanted[key]
		return !isLive || !isWanted || old == value
	})
}

// withFreshValue adds why the value is old, and how the hook can get the new one.
func (l *look) withFreshValue(found Cause, ref graph.Ref, live *kube.Object) Cause {
	isCopy := live.GetAnnotations()[timeline.CopyAnnotation] == string(copies.Lasting)
	if isCopy {
		found = found.and("It is the post-renderer's copy from a failed install, and no upgrade replaces that before the hooks.")
	} else {
		found = found.and("Helm changes it only after the hooks.")
	}
	switch {
	case isCopy && !l.ThroughUs:
		return found.Then("To correct it, put `hookorder` in front of your helm command, in place of --post-renderer.")
	case l.EditsHooks && l.Chart.Renamable(ref) != nil:
		return found.Then("To give the hook the new value, run `hookorder --fix fresh-config helm ...`.")
	}
	return found.Then("If the hook needs the new value, set it first with %s.", l.Place.Kubectl("edit", l.awaited.Ref, "--field-manager helm"))
}

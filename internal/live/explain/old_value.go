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
	Warning:  true,
	About:    func(l *look) bool { return len(l.readsOfFailedHook()) > 0 },
	InObject: (*look).oldValue,
})

// readsOfFailedHook returns that hook's references to the awaited object, if it is a Secret or a ConfigMap.
func (l *look) readsOfFailedHook() []graph.Ref {
	n := l.awaited.Node
	if l.FailedHook == nil || (!n.Is(graph.Secret) && !n.Is(graph.ConfigMap)) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.FailedHook.Refs), func(ref graph.Ref) bool { return ref.To.Key != n.Key || ref.ToPullSecret() })
}

func (l *look) oldValue(live *kube.Object) []Cause {
	for _, ref := range l.readsOfFailedHook() {
		if keys := changedKeys(ref, l.awaited.Node.Data(), kube.Data(live)); len(keys) > 0 {
			found := cause("%s reads its %s, to which the chart gives another value", l.FailedHook, strings.Join(keys, ", "))
			return one(l.withFreshValue(found, ref, live))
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

package rescue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// This file has the steps of a replacement, for the run that begins it and for one that finishes it.

// swapPatience is how long the garbage collector may take to let a StatefulSet's pods go.
const swapPatience = 2 * time.Minute

func (r *Run) replace(live *kube.Object, planned record.Replacement) []journal.Action {
	secret, set := record.ReplacementRef(r.Namespace, r.Name), kube.RefOf(planned.Object)
	save := journal.Action{
		Op: journal.Save{Secret: planned.AsSecret(secret)}, Verb: journal.Creates, Text: fmt.Sprintf("%s, with a copy of %s", secret, set), Vital: true,
	}
	const growthIsVital = true
	actions := slices.Concat([]journal.Action{save}, r.afterSaving(planned, growthIsVital))
	if kube.Text(live, "spec", "serviceName") != kube.Text(planned.Object, "spec", "serviceName") {
		restart := r.Kubectl("rollout restart", set)
		actions = append(actions, journal.Warnf("the pods of %s keep their old DNS names until they restart. After the deploy, run %s", set, restart))
	}
	return actions
}

func (r *Run) afterSaving(replacement record.Replacement, growthIsVital bool) []journal.Action {
	actions := []journal.Action{{
		Op: journal.Swap{Replacement: replacement, Limit: swapPatience}, Vital: true,
		Verb: journal.Replaces, Text: kube.RefOf(replacement.Object).String() + ", keeping its pods and claims",
	}}
	for _, claim := range slices.Sorted(maps.Keys(replacement.Claims)) {
		patch := replacement.Growth(claim)
		actions = append(actions, journal.Action{
			Op: journal.Grow{Patch: patch}, Vital: growthIsVital,
			Verb: journal.Grows, Text: fmt.Sprintf("%s to %s", kube.RefOf(patch), replacement.Claims[claim]),
		})
	}
	return append(actions, r.discard(""))
}

func (r *Run) discard(why string) journal.Action {
	secret := record.ReplacementRef(r.Namespace, r.Name)
	return journal.Action{Op: journal.Discard{Secret: secret}, Verb: journal.Deletes, Text: secret.String() + why}
}

// FinishReplacement completes one that an earlier run has begun, whether or not this run has the flag.
func FinishReplacement(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.History == nil {
		return nil, nil
	}
	replacement, err := record.LoadReplacement(ctx, r.Cluster, r.Namespace, r.Name)
	if err != nil {
		return []journal.Action{journal.Warnf("%v", err)}, nil
	}
	if replacement == nil {
		return nil, nil
	}
	set := kube.RefOf(replacement.Object)
	if !replacement.IsCurrent(r.History) || !r.Owns(replacement.Object) {
		return []journal.Action{r.discard(fmt.Sprintf(", since its copy of %s is from before the last revision", set))}, nil
	}
	if live, _ := r.Cluster.Get(ctx, set); replacement.IsOutdatedBy(live) {
		return []journal.Action{r.discard(fmt.Sprintf(", since %s has been changed, and was never deleted", set))}, nil
	}
	giveUp := r.Kubectl("delete", record.ReplacementRef(r.Namespace, r.Name))
	notice := journal.Say(fmt.Sprintf("an earlier run has not finished replacing %s", set), "Should that be impossible now, give it up with "+giveUp+".")
	const growthIsVital = false // a claim that can no longer grow must not stop every later deploy
	return slices.Concat([]journal.Action{notice}, r.afterSaving(*replacement, growthIsVital)), nil
}

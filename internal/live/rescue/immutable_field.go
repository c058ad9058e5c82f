package rescue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// FixImmutableField turns [ImmutableField] on, for one StatefulSet.
var FixImmutableField = &fix.Fix{
	Name: "immutable-field",
	Argument: &fix.Argument{Form: "StatefulSet/NAME", Example: "StatefulSet/shop-db", Valid: func(object string) bool {
		kind, name, _ := strings.Cut(object, "/")
		return strings.EqualFold(kind, kube.StatefulSet.Kind) && name != ""
	}},
	Help:      "replace it to change its claim templates, and keep its pods",
	WorksWith: fix.StandIn,
}

// fixedFields are those of a StatefulSet's spec that a replacement takes from the chart. All else stays as it is
// in the cluster, so no replica is lost, and no new code starts before the hooks.
var fixedFields = []string{"volumeClaimTemplates", "serviceName", "podManagementPolicy"}

// ImmutableField replaces each named StatefulSet whose change the API server refuses. It proves all that it can first.
func ImmutableField(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Event != hooks.PreUpgrade && r.Event != hooks.PreRollback {
		return nil, nil
	}
	var actions []journal.Action
	for _, n := range r.Release.Nodes {
		if !n.Is(graph.StatefulSet) || !r.Release.Ordinary(n) || !r.isNamedByFix(n) {
			continue
		}
		steps, err := r.planReplacement(ctx, n)
		if err != nil {
			return nil, journal.Stop(fmt.Sprintf("--fix immutable-field will not replace %s: %v", n, err), "Nothing has been written for it.")
		}
		actions = append(actions, steps...)
	}
	return actions, nil
}

func (r *Run) isNamedByFix(n *graph.Node) bool {
	return slices.ContainsFunc(r.Fixes, func(request fix.Request) bool {
		_, name, _ := strings.Cut(request.Value, "/")
		return request.Fix == FixImmutableField && name == n.Name
	})
}

// planReplacement returns no action if none is needed. So the flag can stay in a pipeline.
func (r *Run) planReplacement(ctx context.Context, n *graph.Node) ([]journal.Action, error) {
	live, _ := r.Cluster.Get(ctx, record.RefOf(n))
	wanted, err := r.asHelmWould(n)
	if live == nil || err != nil || !r.isRefusedChange(ctx, live, wanted) {
		return nil, nil //nolint:nilerr // Helm has the words for an object that cannot be read
	}
	if !r.Owns(live) {
		return nil, errors.New("it is not this release's")
	}
	if err := Replaceable(live, wanted); err != nil {
		return nil, err
	}
	last := r.History.Last()
	replacement := record.Replacement{Object: withFixedFields(live, wanted), Revision: last.Version, Record: last.UID}
	if replacement.Claims, err = r.claimsToGrow(ctx, live, wanted); err != nil {
		return nil, err
	}
	if err := r.prove(ctx, replacement, wanted); err != nil {
		return nil, err
	}
	return r.replace(live, replacement), nil
}

// isRefusedChange asks the API server, which knows the defaults of those fields.
func (r *Run) isRefusedChange(ctx context.Context, live, wanted *kube.Object) bool {
	patch := kube.RefOf(live).New()
	for _, field := range fixedFields {
		value, _, _ := unstructured.NestedFieldNoCopy(wanted.Object, "spec", field)
		_ = unstructured.SetNestedField(patch.Object, value, "spec", field)
	}
	return !sameSelector(live, wanted) || apierrors.IsInvalid(r.Cluster.Try(ctx, kube.Merging(patch)).Err)
}

// Replaceable returns why a StatefulSet's pods and claims would not go on under a replacement, or nil.
func Replaceable(live, wanted *kube.Object) error {
	switch {
	case !sameSelector(live, wanted):
		return errors.New("its selector changes, so the new one would not find its pods")
	case !slices.Equal(templateNames(live), templateNames(wanted)):
		return errors.New("a claim template is added or removed, so its pods would not fit the new one")
	case live.GetDeletionTimestamp() != nil:
		return errors.New("it is being deleted")
	case len(live.GetFinalizers()) > 0:
		return fmt.Errorf("it has the finalizer %s, whose controller would take that for its end", live.GetFinalizers()[0])
	}
	return nil
}

func sameSelector(a, b *kube.Object) bool {
	return equality.Semantic.DeepEqual(kube.As[apps.StatefulSet](a).Spec.Selector, kube.As[apps.StatefulSet](b).Spec.Selector)
}

func templateNames(set *kube.Object) []string { return slices.Sorted(maps.Keys(templateSizes(set))) }

func templateSizes(set *kube.Object) map[string]resource.Quantity {
	sizes := map[string]resource.Quantity{}
	for _, template := range kube.As[apps.StatefulSet](set).Spec.VolumeClaimTemplates {
		sizes[template.Name] = template.Spec.Resources.Requests[core.ResourceStorage]
	}
	return sizes
}

func withFixedFields(live, wanted *kube.Object) *kube.Object {
	next := live.DeepCopy()
	for _, field := range fixedFields {
		unstructured.RemoveNestedField(next.Object, "spec", field)
		if value, _, _ := unstructured.NestedFieldNoCopy(wanted.Object, "spec", field); value != nil {
			_ = unstructured.SetNestedField(next.Object, value, "spec", field)
		}
	}
	return next
}

// claimsToGrow returns the new size of each claim that is smaller than its grown template, whether or not it has a pod.
func (r *Run) claimsToGrow(ctx context.Context, live, wanted *kube.Object) (map[string]string, error) {
	grown := map[string]string{}
	oldSizes := templateSizes(live)
	for template, size := range templateSizes(wanted) {
		if size.Cmp(oldSizes[template]) <= 0 {
			continue
		}
		claims, err := r.Cluster.List(ctx, kube.Query{Type: kube.Claim, Namespace: live.GetNamespace()})
		if err != nil {
			return nil, fmt.Errorf("its claims cannot be read: %w", err)
		}
		ofTemplate := regexp.MustCompile("^" + regexp.QuoteMeta(template+"-"+live.GetName()) + `-\d+$`)
		for _, claim := range claims {
			if ofTemplate.MatchString(claim.GetName()) && size.Cmp(journal.SizeOf(claim)) > 0 {
				grown[claim.GetName()] = size.String()
			}
		}
	}
	return grown, nil
}

// prove sends each write as a dry run. The server looks last for an object of the same name, so that answer is a yes.
func (r *Run) prove(ctx context.Context, replacement record.Replacement, wanted *kube.Object) error {
	for _, o := range []*kube.Object{replacement.Fresh(), wanted} {
		if err := r.Cluster.Try(ctx, kube.Creating(o)).Err; err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("the new one could not be created: %w", err)
		}
	}
	if err := r.Cluster.Try(ctx, kube.Request{Verb: kube.Delete, Ref: kube.RefOf(replacement.Object)}).Err; err != nil {
		return fmt.Errorf("it could not be deleted: %w", err)
	}
	for _, claim := range slices.Sorted(maps.Keys(replacement.Claims)) {
		if err := r.Cluster.Try(ctx, kube.Merging(replacement.Growth(claim))).Err; err != nil {
			return fmt.Errorf("its claim %s cannot grow: %w", claim, err)
		}
	}
	return nil
}

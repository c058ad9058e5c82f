package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// referredKinds are those without which a pod does not start, or a claim is not bound.
var referredKinds = map[string]kube.Kind{
	"Secret": kube.Secret, "ConfigMap": kube.ConfigMap, "ServiceAccount": kube.ServiceAccount, "PersistentVolumeClaim": kube.Claim,
	"StorageClass":  kube.StorageClass,
	"PriorityClass": {APIVersion: "scheduling.k8s.io/v1", Kind: "PriorityClass"},
	"RuntimeClass":  {APIVersion: "node.k8s.io/v1", Kind: "RuntimeClass"},
}

// missingReferences looks in the cluster for what an object needs, and the release does not have.
func (q *inquiry) missingReferences(s *step) []check.Finding {
	isNewClaim := s.node.IsClaim() && s.isAbsent
	if s.deed == deletes || (!isNewClaim && !s.startsPods()) {
		return nil
	}
	var rows []check.Row
	for _, ref := range s.node.Refs {
		if lack := q.lackBehind(s, ref); lack != "" {
			rows = append(rows, check.Row{Name: lack})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	rule := check.Rule{Name: check.MissingReference, Severity: check.Warning}
	f := found(rule, s.node, "needs what neither the release nor the cluster has", slices.Compact(rows), cure.Advice("create it, or correct the name"))
	return []check.Finding{f}
}

// lackBehind names the object, or the key of it, that a reference would not find. It is "" if there is none, and in doubt.
func (q *inquiry) lackBehind(s *step, ref graph.Ref) string {
	key := ref.To.Key
	kind, isReferred := referredKinds[key.Kind]
	isProvided := len(ref.To.Nodes) > 0 || ref.To.Maker() != nil || key.BuiltIn() || key.Name == "kube-root-ca.crt"
	if !isReferred || isProvided || key.Name == "" || ref.Relation != graph.Uses || !ref.Blocks() {
		return ""
	}
	if lack := q.LackBehind(q.ctx, ref, kind); lack != "" && !q.mayBeMade(s, kind, key) {
		return lack
	}
	return ""
}

// mayBeMade reports whether something other than Helm may yet provide an object.
func (q *inquiry) mayBeMade(user *step, kind kube.Kind, key graph.Key) bool {
	switch kind {
	case kube.StorageClass:
		return q.mayHaveVolumeOf(key.Name)
	case kube.Claim:
		if q.isClaimOfStatefulSet(key.Name) {
			return true
		}
	}
	// An operator makes Secrets for a resource, and OpenShift or a reflector for an annotation.
	isAskedFor := slices.ContainsFunc(q.steps, func(s *step) bool {
		return s.deed != deletes && s.mayChange() && (!isBuiltIn(s.ref.Type) || mentions(s.node, key.Name))
	})
	if isAskedFor || q.Release.HooksUnknown || q.createsNamespace(key.Namespace) {
		return true
	}
	resource, _ := q.Cluster.Resource(q.ctx, kind)
	return q.anyPodMay(rightsTo(kind.Group(), resource.Name, kube.Create, kube.Patch, kube.Update), func(s *step) bool {
		return s != user && s.deed != deletes
	})
}

// mentions reports whether an object has a name in an annotation or, as an Ingress does, for a certificate.
func mentions(n *graph.Node, name string) bool {
	for _, secret := range n.Get().Find(manifest.Path{"spec", "tls", "[]", "secretName"}) {
		if secret.Text() == name {
			return true
		}
	}
	return slices.Contains(slices.Collect(maps.Values(n.Get("metadata", "annotations").TextMap())), name)
}

// mayHaveVolumeOf is for a class that does not exist. A claim is bound all the same to a volume that names it.
func (q *inquiry) mayHaveVolumeOf(class string) bool {
	volumes, err := q.Cluster.List(q.ctx, kube.Query{Type: kube.Volume})
	hasClass := func(volume *kube.Object) bool { return kube.Text(volume, "spec", "storageClassName") == class }
	return err != nil || slices.ContainsFunc(volumes, hasClass) || len(q.changing[graph.Type{Kind: kube.Volume.Kind}]) > 0
}

// isClaimOfStatefulSet reports whether a claim may be one that a template makes.
func (q *inquiry) isClaimOfStatefulSet(claim string) bool {
	return slices.ContainsFunc(q.steps, func(s *step) bool {
		return slices.ContainsFunc(s.node.ClaimTemplates(), func(template string) bool {
			return claim == template || strings.HasPrefix(claim, template+"-"+s.ref.Name+"-")
		})
	})
}

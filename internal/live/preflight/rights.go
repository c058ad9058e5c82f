package preflight

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file tells what a pod of the release, or the installer, may do. It is asked only after a no.

func rightsTo(group, resource string, verbs ...kube.Verb) []graph.Right {
	rights := make([]graph.Right, len(verbs))
	for i, verb := range verbs {
		rights[i] = graph.Right{Verb: string(verb), Group: group, Resource: resource}
	}
	return rights
}

// mayUse reports whether the pods of an object may have one of some rights in a namespace.
func (q *inquiry) mayUse(n *graph.Node, rights []graph.Right, namespace string) bool {
	audit := graph.NewAudit(rights...)
	audit.AnyName = true
	return slices.ContainsFunc(n.Pods, func(pod graph.Pod) bool {
		account := pod.Account.To
		return audit.Held(account).Sign() != 0 || hasUnseenRole(account) || q.clusterGrants(account, rights, namespace)
	})
}

// hasUnseenRole reports whether the release binds an account to a role whose rules it does not have.
func hasUnseenRole(account *graph.Referent) bool {
	seen := map[*graph.Referent]bool{}
	var leadsToOne func(*graph.Referent) bool
	leadsToOne = func(t *graph.Referent) bool {
		if seen[t] {
			return false
		}
		seen[t] = true
		if t.Key.Class() == graph.Roles && len(t.Nodes) == 0 {
			return t.Key.Name != "view"
		}
		isAggregated := slices.ContainsFunc(t.Nodes, func(n *graph.Node) bool { return !n.Get("aggregationRule").IsNull() })
		return isAggregated || slices.ContainsFunc(slices.Collect(t.Onward()), func(ref graph.Ref) bool { return leadsToOne(ref.To) })
	}
	return leadsToOne(account)
}

// clusterGrants asks about the rights that the chart does not show. Without an answer, an account from elsewhere may have any.
func (q *inquiry) clusterGrants(account *graph.Referent, rights []graph.Right, namespace string) bool {
	isFromElsewhere := len(account.Nodes) == 0 && !account.Key.BuiltIn()
	for _, right := range rights {
		isAllowed, err := q.permits(review{account: account.Key, Right: right, namespace: cmp.Or(namespace, q.Namespace)})
		if isAllowed || err != nil {
			return isAllowed || isFromElsewhere
		}
	}
	return isFromElsewhere // its rights may be for one name only
}

// installerMayGainRights reports whether a role or a binding of the deploy can give the installer more than it has.
// Kubernetes allows that only with the verb escalate or bind.
func (q *inquiry) installerMayGainRights() bool {
	rbac := graph.Role.Group
	return slices.ContainsFunc(q.steps, func(s *step) bool {
		if s.deed == deletes || !s.mayChange() {
			return false
		}
		asked := review{namespace: s.ref.Namespace}
		switch s.node.Class() {
		case graph.Roles:
			asked.Right, asked.name = graph.Right{Verb: "escalate", Group: rbac, Resource: s.resource.Name}, s.ref.Name
		case graph.Bindings:
			role := s.node.Get("roleRef")
			resource := strings.ToLower(role.Get("kind").Text()) + "s"
			asked.Right, asked.name = graph.Right{Verb: "bind", Group: rbac, Resource: resource}, role.Get("name").Text()
		default:
			return false
		}
		isAllowed, err := q.permits(asked)
		return isAllowed || err != nil
	})
}

// A review is a question to the API server's authorizer.
type review struct {
	// account is zero for the installer.
	account graph.Key
	graph.Right
	namespace, name string
}

// permits asks each question once.
func (q *inquiry) permits(r review) (bool, error) {
	asking, _ := q.reviews.LoadOrStore(r, sync.OnceValues(func() (bool, error) {
		answer := q.Cluster.Try(q.ctx, kube.Creating(r.object()))
		if answer.Err != nil {
			return false, answer.Err
		}
		isAllowed, _, err := unstructured.NestedBool(answer.Object.Object, "status", "allowed")
		return isAllowed, err
	}))
	return asking.(func() (bool, error))() //nolint:forcetypeassert // it is all that is stored
}

func (r review) object() *kube.Object {
	const api = "authorization.k8s.io/v1"
	o := kube.Kind{APIVersion: api, Kind: "SelfSubjectAccessReview"}.Named("", "").New()
	if r.account != (graph.Key{}) {
		o = kube.Kind{APIVersion: api, Kind: "LocalSubjectAccessReview"}.Named(r.namespace, "").New()
		groups := []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + r.account.Namespace}
		_ = unstructured.SetNestedField(o.Object, graph.AccountUser+r.account.Namespace+":"+r.account.Name, "spec", "user")
		_ = unstructured.SetNestedStringSlice(o.Object, groups, "spec", "groups")
	}
	attributes := map[string]string{"verb": r.Verb, "group": r.Group, "resource": r.Resource, "namespace": r.namespace, "name": r.name}
	_ = unstructured.SetNestedStringMap(o.Object, attributes, "spec", "resourceAttributes")
	return o
}

package preflight

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

var namespaces = ground{Type: graph.Namespace, resource: "namespaces"}

// readMissingNamespace asks about an object of a new Namespace in another one, which shows whether it is well formed.
func (q *inquiry) readMissingNamespace(s *step, status metav1.Status) (*refusal, bool) {
	if status.Reason != metav1.StatusReasonNotFound || status.Details == nil || status.Details.Kind != "namespaces" || s.wanted == nil {
		return nil, false
	}
	if s.ref.Namespace != q.Namespace && !q.createsNamespace(s.ref.Namespace) {
		f := found(check.Rule{Name: check.MissingReference, Severity: check.Error}, s.node,
			"is in the namespace "+s.ref.Namespace+", which neither the release nor the cluster has", nil, cure.Advice("create it, or correct the name"))
		return &refusal{Finding: f, grounds: []ground{namespaces.only(func(*step) bool { return false })}}, true
	}
	elsewhere := s.wanted.DeepCopy()
	elsewhere.SetNamespace(metav1.NamespaceDefault)
	request := kube.Creating(elsewhere)
	request.Strict = q.method.applies
	err := q.try(s, request).Err
	status, _ = statusOf(err)
	if apierrors.IsForbidden(err) || isFromPolicy(status) || isFromWebhook(status) || !isMalformed(status) {
		return nil, true
	}
	r, _ := q.readInvalid(s, status)
	return r, true
}

func (q *inquiry) createsNamespace(name string) bool {
	if name == q.Namespace && q.Event == hooks.PreInstall && q.Command.On("create-namespace") {
		live, _ := q.Cluster.Get(q.ctx, kube.Namespace.Named("", name))
		return live == nil
	}
	isNew := func(s *step) bool { return s.live == nil && s.deed != deletes }
	return slices.ContainsFunc(q.byKey[graph.Key{Type: graph.Namespace, Name: name}], isNew)
}

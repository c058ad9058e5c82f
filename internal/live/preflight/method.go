package preflight

import (
	"encoding/json"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// This file makes the requests that Helm would send. A test holds them against the audit log of each real Helm.

// A method is how Helm writes an object.
type method struct {
	// applies is set for server-side apply. Else Helm creates an object, or patches it.
	applies bool
	// forces takes fields from other managers, and replaces sends the whole object in place of a patch.
	forces, replaces bool
	// migrates is set if Helm first turns the fields that it has patched into fields that it has applied.
	migrates bool
}

func (q *inquiry) chooseMethod() method {
	m := method{applies: q.appliesServerSide(), replaces: q.Command.On("force") || q.Command.On("force-replace")}
	m.forces = q.Command.On("force-conflicts")
	m.migrates = m.applies && (q.Event != hooks.PreUpgrade || !q.base.AppliesServerSide())
	return m
}

func (q *inquiry) appliesServerSide() bool {
	if q.Helm.Major == 3 && !q.AsLastInstaller {
		return false
	}
	if chosen, err := strconv.ParseBool(q.Command.Value("server-side")); err == nil {
		return chosen
	}
	followed := q.History.Last().Version
	switch q.Event {
	case hooks.PreInstall:
		return q.Helm.Major > 3
	case hooks.PreRollback:
		followed = q.Target()
	}
	revision, err := q.History.Load(q.ctx, followed)
	return err == nil && revision.AppliesServerSide()
}

// asBuilt returns an object as Helm reads it from a manifest.
func asBuilt(n *graph.Node, namespace string) (*kube.Object, error) {
	o, err := record.ObjectOf(n)
	if err != nil {
		return nil, err
	}
	o.SetNamespace(namespace)
	return o, nil
}

// writeRequest returns the request for an ordinary object. It has no verb if Helm has nothing to send.
func (q *inquiry) writeRequest(s *step) (kube.Request, error) {
	switch {
	case q.method.applies:
		request := applying(s.wanted)
		request.Force, request.Manager = q.method.forces, q.managerOf(s.live)
		return request, nil
	case s.live == nil:
		return kube.Creating(s.wanted), nil
	case q.method.replaces:
		whole := s.wanted.DeepCopy()
		if whole.GetResourceVersion() == "" {
			whole.SetResourceVersion(s.live.GetResourceVersion())
		}
		request := kube.Creating(whole)
		request.Verb, request.Strict = kube.Update, q.Helm.Major > 3
		return request, nil
	}
	return q.patchRequest(s)
}

func applying(o *kube.Object) kube.Request {
	body, _ := json.Marshal(o) // it has come from JSON
	return kube.Request{Verb: kube.Patch, Ref: kube.RefOf(o), Body: body, PatchType: types.ApplyYAMLPatchType, Strict: true}
}

func (q *inquiry) patchRequest(s *step) (kube.Request, error) {
	original := s.wanted // of an object that Helm adopts
	if s.before != nil {
		var err error
		if original, err = asBuilt(s.before, s.ref.Namespace); err != nil {
			return kube.Request{}, err
		}
	}
	mergesWithLive := q.Event == hooks.PreInstall && q.Command.On("take-ownership")
	patch, patchType, err := clientSidePatch(original, s.wanted, s.live, mergesWithLive)
	if err != nil || string(patch) == "{}" {
		return kube.Request{}, err
	}
	return kube.Request{Verb: kube.Patch, Ref: s.ref, Body: patch, PatchType: patchType}, nil
}

// managerOf returns the field manager that writes an object, which may be nil.
func (q *inquiry) managerOf(live *kube.Object) string {
	if !q.AsLastInstaller || live == nil {
		return kube.FieldManager
	}
	for _, entry := range live.GetManagedFields() {
		hasApplied := entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
		if hasApplied && strings.Contains(entry.FieldsV1.GetRawString(), copies.ReleaseAnnotation) {
			return entry.Manager
		}
	}
	return kube.FieldManager
}

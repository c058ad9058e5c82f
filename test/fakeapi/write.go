package fakeapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hookorder/hookorder/internal/live/kube"
)

func (s *Server) serveWrite(call *http.Request, r Request, body []byte) *http.Response {
	var options metav1.DeleteOptions
	var sent *kube.Object
	if r.Verb == "delete" {
		_ = json.Unmarshal(body, &options)
	} else {
		sent = s.sentBy(call, r, body)
		r.Name = cmp.Or(r.Name, sent.GetName())
	}
	if s.Admit != nil {
		if status := s.Admit(r, sent); status != nil {
			return refusal(*status)
		}
	}
	if strings.HasSuffix(r.Kind, "AccessReview") {
		_ = unstructured.SetNestedField(sent.Object, s.Allows, "status", "allowed")
		return answer(http.StatusCreated, sent)
	}
	before, after, status := s.write(r, sent, options)
	if status != http.StatusOK {
		return failure(status, r)
	} else if s.Wrote != nil && !r.DryRun {
		s.Wrote(before, after)
	}
	return answer(status, cmp.Or(after, before))
}

// sentBy returns the object of a request, with a patch laid over the live one. An apply replaces that, as if one manager owned every field.
func (s *Server) sentBy(call *http.Request, r Request, body []byte) *kube.Object {
	if live := s.Get(r.Kind + "/" + r.Name); live != nil && r.Verb == "patch" {
		old, _ := live.MarshalJSON()
		if call.Header.Get("Content-Type") == string(types.StrategicMergePatchType) {
			typed, _ := scheme.Scheme.New(live.GroupVersionKind())
			body, _ = strategicpatch.StrategicMergePatch(old, body, typed)
		} else {
			body, _ = jsonpatch.MergePatch(old, body)
		}
	}
	sent := &kube.Object{}
	_ = sent.UnmarshalJSON(body)
	if r.Verb == "create" && r.Kind == kube.StatefulSet.Kind {
		sent.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: call.URL.Query().Get("fieldManager"), Operation: metav1.ManagedFieldsOperationUpdate}})
	}
	return sent
}

// write keeps Kubernetes' preconditions.
func (s *Server) write(r Request, sent *kube.Object, options metav1.DeleteOptions) (before, after *kube.Object, status int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if sent == nil {
		sent = &kube.Object{}
		only := cmp.Or(options.Preconditions, &metav1.Preconditions{})
		sent.SetUID(*cmp.Or(only.UID, new(types.UID)))
		sent.SetResourceVersion(*cmp.Or(only.ResourceVersion, new(string)))
	}
	name := r.Kind + "/" + r.Name
	switch before = s.objects[name]; {
	case before == nil && (r.Verb == "create" || r.Verb == "apply"):
	case before == nil:
		return nil, nil, http.StatusNotFound
	case r.Verb == "create", sent.GetUID() != "" && sent.GetUID() != before.GetUID(),
		sent.GetResourceVersion() != "" && sent.GetResourceVersion() != before.GetResourceVersion():
		return nil, nil, http.StatusConflict
	case r.Verb == "delete" && r.DryRun:
		return before, nil, http.StatusOK
	case r.Verb == "delete":
		s.remove(name, options.PropagationPolicy == nil || *options.PropagationPolicy != metav1.DeletePropagationOrphan)
		return before, nil, http.StatusOK
	case ChangesFixedField(before, sent):
		return nil, nil, http.StatusUnprocessableEntity
	case r.Verb == "apply":
		sent.SetManagedFields(before.GetManagedFields())
	}
	if r.DryRun {
		return before, sent, http.StatusOK
	}
	return before, s.put(sent), http.StatusOK
}

// ChangesFixedField reports whether Kubernetes would refuse an update of a binding or a StatefulSet.
func ChangesFixedField(before, after *kube.Object) bool {
	fixed := [][]string{{"roleRef"}}
	if before.GetKind() == kube.StatefulSet.Kind {
		fixed = [][]string{{"spec", "selector"}, {"spec", "serviceName"}, {"spec", "volumeClaimTemplates"}}
	}
	return slices.ContainsFunc(fixed, func(path []string) bool {
		old, _, _ := unstructured.NestedFieldNoCopy(before.Object, path...)
		now, _, _ := unstructured.NestedFieldNoCopy(after.Object, path...)
		return !reflect.DeepEqual(old, now)
	})
}

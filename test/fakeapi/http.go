package fakeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// kinds are served in every API group.
var kinds = strings.Fields(`ConfigMap CronJob CustomResourceDefinition DaemonSet Deployment Event ExternalSecret Gateway HorizontalPodAutoscaler
	Ingress IngressClass Job Lease MutatingWebhookConfiguration Namespace Node PersistentVolume
	PersistentVolumeClaim Pod ReplicaSet ResourceQuota Role RoleBinding Secret SecretStore Service ServiceAccount StatefulSet StorageClass Thing ValidatingWebhookConfiguration`)

func plural(kind string) string {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	return resource.Resource
}

func answer[T any](status int, value T) *http.Response {
	body, _ := json.Marshal(value)
	return stream(status, bytes.NewReader(body))
}

func stream(status int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}
}

func failure(status int, r Request) *http.Response {
	verb := map[bool]string{true: http.MethodPost}[r.Verb == "create"]
	err := apierrors.NewGenericServerResponse(status, verb, schema.GroupResource{Resource: r.Kind}, r.Name, "refused", 0, false).ErrStatus
	if err.APIVersion, err.Kind = "v1", "Status"; status == http.StatusUnprocessableEntity {
		err.Message = "field is immutable"
	}
	return answer(status, err)
}

// RoundTrip answers a request.
func (s *Server) RoundTrip(call *http.Request) (*http.Response, error) {
	if s.Delay > 0 && call.Method != http.MethodGet {
		kube.Sleep(call.Context(), s.Delay)
	}
	if err := call.Context().Err(); err != nil {
		return nil, err
	}
	path := strings.Split(call.URL.Path, "/")[3:]
	if strings.HasPrefix(call.URL.Path, "/apis/") {
		path = path[1:]
	}
	if len(path) == 0 {
		var list metav1.APIResourceList
		for _, kind := range kinds {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: plural(kind), Kind: kind, Namespaced: true, StorageVersionHash: "stored"})
		}
		return answer(http.StatusOK, list), nil
	} else if len(path) > 2 && path[0] == "namespaces" {
		path = path[2:]
	}
	var body []byte
	if call.Body != nil {
		body, _ = io.ReadAll(call.Body)
	}
	r := Request{verbOf(call, path), kinds[slices.IndexFunc(kinds, func(kind string) bool { return plural(kind) == path[0] })], append(path, "")[1]}
	s.mutex.Lock()
	s.requests = append(s.requests, r)
	s.mutex.Unlock()
	status, after := 0, false
	if s.Fault != nil {
		if status, after = s.Fault(r); status != 0 && !after {
			return failure(status, r), nil
		}
	}
	response := s.serve(call, r, body)
	if status != 0 {
		return failure(status, r), nil
	}
	return response, nil
}

func verbOf(call *http.Request, path []string) string {
	switch {
	case call.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType):
		return "apply"
	case call.Method != http.MethodGet:
		return map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}[call.Method]
	case call.URL.Query().Has("watch"):
		return "watch"
	}
	return []string{"list", "get", "log"}[len(path)-1]
}

func (s *Server) serve(call *http.Request, r Request, body []byte) *http.Response {
	switch r.Verb {
	case "list":
		s.mutex.Lock()
		defer s.mutex.Unlock()
		return answer(http.StatusOK, struct {
			metav1.List
			Items []*kube.Object `json:"items"`
		}{
			metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(s.changes) + 1)}},
			slices.DeleteFunc(s.all(r.Kind), func(o *kube.Object) bool { return !chooses(call, o) }),
		})
	case "watch":
		return s.watch(call, r.Kind)
	case "log":
		s.mutex.Lock()
		defer s.mutex.Unlock()
		return stream(http.StatusOK, strings.NewReader(cmp.Or(s.logs[r.Name+"/"+call.URL.Query().Get("container")], s.logs[r.Name])))
	case "get":
		if o := s.Get(r.Kind + "/" + r.Name); o != nil {
			return answer(http.StatusOK, o)
		}
		return failure(http.StatusNotFound, r)
	}
	if call.URL.Query().Has("dryRun") {
		return answer(http.StatusOK, s.Get(r.Kind+"/"+r.Name))
	}
	before, after, status := s.write(r, body)
	if status != http.StatusOK {
		return failure(status, r)
	} else if s.Wrote != nil {
		s.Wrote(before, after)
	}
	return answer(status, map[bool]*kube.Object{true: before, false: after}[after == nil])
}

func chooses(call *http.Request, o *kube.Object) bool {
	byLabel, _ := labels.Parse(call.URL.Query().Get("labelSelector"))
	byField, _ := fields.ParseSelector(call.URL.Query().Get("fieldSelector"))
	values := fields.Set{}
	for _, requirement := range byField.Requirements() {
		values[requirement.Field] = kube.Text(o, strings.Split(requirement.Field, ".")...)
	}
	return byLabel.Matches(labels.Set(o.GetLabels())) && byField.Matches(values)
}

func (s *Server) watch(call *http.Request, kind string) *http.Response {
	version, _ := strconv.Atoi(call.URL.Query().Get("resourceVersion"))
	body, sink := io.Pipe()
	go func() {
		defer sink.Close()
		defer context.AfterFunc(call.Context(), func() { _ = sink.Close() })()
		for seen := version - 1; call.Context().Err() == nil; {
			s.mutex.Lock()
			news, changed := s.changes[seen:], s.changed
			s.mutex.Unlock()
			for _, c := range news {
				if seen++; c.Object.GetKind() == kind && chooses(call, c.Object) {
					_ = json.NewEncoder(sink).Encode(c)
				}
			}
			select {
			case <-changed:
			case <-call.Context().Done():
			}
		}
	}()
	return stream(http.StatusOK, body)
}

// write keeps Kubernetes' preconditions. Its apply replaces the object, as if one manager owned every field.
func (s *Server) write(r Request, body []byte) (before, after *kube.Object, status int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var options metav1.DeleteOptions
	sent := &kube.Object{}
	if r.Verb != "delete" {
		_ = sent.UnmarshalJSON(body)
		r.Name = sent.GetName()
	} else if _ = json.Unmarshal(body, &options); options.Preconditions.UID != nil {
		sent.SetUID(*options.Preconditions.UID)
	} else {
		sent.SetResourceVersion(*options.Preconditions.ResourceVersion)
	}
	name := r.Kind + "/" + r.Name
	switch before = s.objects[name]; {
	case before == nil && (r.Verb == "create" || r.Verb == "apply"):
		return nil, s.put(sent), http.StatusOK
	case before == nil:
		return nil, nil, http.StatusNotFound
	case r.Verb == "create", sent.GetUID() != "" && sent.GetUID() != before.GetUID(),
		sent.GetResourceVersion() != "" && sent.GetResourceVersion() != before.GetResourceVersion():
		return nil, nil, http.StatusConflict
	case r.Verb == "delete":
		s.remove(name, options.PropagationPolicy == nil || *options.PropagationPolicy != metav1.DeletePropagationOrphan)
		return before, nil, http.StatusOK
	case r.Verb == "apply" && !reflect.DeepEqual(sent.Object["roleRef"], before.Object["roleRef"]):
		return nil, nil, http.StatusUnprocessableEntity
	case r.Verb == "apply":
		sent.SetManagedFields(before.GetManagedFields())
	case r.Verb == "patch":
		old, _ := before.MarshalJSON()
		merged, _ := jsonpatch.MergePatch(old, body)
		sent = &kube.Object{}
		_ = sent.UnmarshalJSON(merged)
	}
	return before, s.put(sent), http.StatusOK
}

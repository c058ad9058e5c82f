package fakeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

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
	Ingress IngressClass Job Lease LimitRange LocalSubjectAccessReview SelfSubjectAccessReview ValidatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume
	PersistentVolumeClaim Pod ReplicaSet ResourceQuota Role RoleBinding Secret SecretStore Service ServiceAccount StatefulSet StorageClass Thing ValidatingWebhookConfiguration`)

// UnstoredGroup is that of a server with a storage of its own.
const UnstoredGroup = "aggregated.example"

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
	if status == http.StatusUnprocessableEntity {
		err.Message = "field is immutable"
		err.Details.Causes = []metav1.StatusCause{{Message: err.Message}}
	}
	return refusal(err)
}

func refusal(status metav1.Status) *http.Response {
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	return answer(int(status.Code), status)
}

// RoundTrip answers a request.
func (s *Server) RoundTrip(call *http.Request) (*http.Response, error) {
	delay := s.Delay
	if call.URL.Query().Has("dryRun") {
		delay = s.DryRunDelay
	}
	if delay > 0 && call.Method != http.MethodGet {
		kube.Sleep(call.Context(), delay)
	}
	if err := call.Context().Err(); err != nil {
		return nil, err
	}
	path := strings.Split(call.URL.Path, "/")[3:]
	if strings.HasPrefix(call.URL.Path, "/apis/") && len(path) > 0 {
		path = path[1:]
	}
	if len(path) == 0 {
		var list metav1.APIResourceList
		for _, kind := range kinds {
			resource := metav1.APIResource{Name: plural(kind), Kind: kind, Namespaced: true, StorageVersionHash: "stored"}
			if strings.Contains(call.URL.Path, UnstoredGroup) {
				resource.StorageVersionHash = ""
			}
			list.APIResources = append(list.APIResources, resource)
		}
		return answer(http.StatusOK, list), nil
	} else if len(path) > 2 && path[0] == "namespaces" {
		path = path[2:]
	}
	var body []byte
	if call.Body != nil {
		body, _ = io.ReadAll(call.Body)
	}
	kind := kinds[slices.IndexFunc(kinds, func(kind string) bool { return plural(kind) == path[0] })]
	r := Request{Verb: verbOf(call, path), Kind: kind, Name: append(path, "")[1], DryRun: call.URL.Query().Has("dryRun")}
	if r.Verb == "delete" && len(body) > 0 { // then only the body has options
		r.DryRun = bytes.Contains(body, []byte("dryRun"))
	}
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
	return s.serveWrite(call, r, body)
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

package kube

import (
	"bytes"
	"encoding/base64"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// An Object is a Kubernetes object as the API server has it.
type Object = unstructured.Unstructured

// A Kind is a type of object, in one version.
type Kind struct{ APIVersion, Kind string }

// The kinds that hookorder asks for by itself.
var (
	Claim          = Kind{"v1", "PersistentVolumeClaim"}
	ConfigMap      = Kind{"v1", "ConfigMap"}
	Event          = Kind{"v1", "Event"}
	Namespace      = Kind{"v1", "Namespace"}
	Node           = Kind{"v1", "Node"}
	Pod            = Kind{"v1", "Pod"}
	Quota          = Kind{"v1", "ResourceQuota"}
	Secret         = Kind{"v1", "Secret"}
	Service        = Kind{"v1", "Service"}
	ServiceAccount = Kind{"v1", "ServiceAccount"}
	Volume         = Kind{"v1", "PersistentVolume"}
	CronJob        = Kind{"batch/v1", "CronJob"}
	Job            = Kind{"batch/v1", "Job"}
	DaemonSet      = Kind{"apps/v1", "DaemonSet"}
	Deployment     = Kind{"apps/v1", "Deployment"}
	ReplicaSet     = Kind{"apps/v1", "ReplicaSet"}
	StatefulSet    = Kind{"apps/v1", "StatefulSet"}
	Lease          = Kind{"coordination.k8s.io/v1", "Lease"}
	Ingress        = Kind{"networking.k8s.io/v1", "Ingress"}
	IngressClass   = Kind{"networking.k8s.io/v1", "IngressClass"}
	StorageClass   = Kind{"storage.k8s.io/v1", "StorageClass"}
	CRD            = Kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition"}
)

// Group returns the kind's API group, which is "" for the core.
func (k Kind) Group() string {
	return schema.FromAPIVersionAndKind(k.APIVersion, k.Kind).Group
}

// Named returns the reference to an object of the kind. The namespace does not matter for a cluster-wide kind.
func (k Kind) Named(namespace, name string) Ref { return Ref{k, namespace, name} }

// A Ref names an object.
type Ref struct {
	Type            Kind
	Namespace, Name string
}

func (r Ref) String() string { return r.Type.Kind + "/" + r.Name }

// RefOf returns an object's reference.
func RefOf(o *Object) Ref {
	return Ref{Kind{o.GetAPIVersion(), o.GetKind()}, o.GetNamespace(), o.GetName()}
}

// New returns an object that has nothing but its name.
func (r Ref) New() *Object {
	o := &Object{}
	o.SetAPIVersion(r.Type.APIVersion)
	o.SetKind(r.Type.Kind)
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	return o
}

// As returns an object as one of Kubernetes' types. What does not fit that type stays zero.
func As[T any](o *Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed)
	return typed
}

// Text returns a field that is a string, or "".
func Text(o *Object, field ...string) string {
	text, _, _ := unstructured.NestedString(o.Object, field...)
	return text
}

// Data returns the entries of a Secret or ConfigMap, decoded. The object may be nil.
func Data(o *Object) map[string]string {
	data := map[string]string{}
	if o == nil {
		return data
	}
	for field, encoded := range map[string]bool{"data": RefOf(o).Type == Secret, "binaryData": true} {
		entries, _, _ := unstructured.NestedStringMap(o.Object, field)
		for key, value := range entries {
			if encoded {
				decoded, _ := base64.StdEncoding.DecodeString(value) // the API server has checked it
				value = string(decoded)
			}
			data[key] = value
		}
	}
	return data
}

// AsManifest returns an object as if a chart had rendered it.
func AsManifest[T metav1.Object](o T) (*manifest.Object, error) {
	text, _ := json.Marshal(o) // it has come from JSON
	stream, err := manifest.Read(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return stream.Objects[0], nil
}

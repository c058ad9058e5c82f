package rescue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// Owns is Helm's ownership check.
func (r *Run) Owns(live *kube.Object) bool {
	annotations := live.GetAnnotations()
	return live.GetLabels()[copies.ManagerLabel] == copies.Manager &&
		annotations[copies.ReleaseAnnotation] == r.Name && annotations[copies.NamespaceAnnotation] == r.Namespace
}

// Stamp adds the label and the annotations with which Helm marks an object as the release's.
func (r *Run) Stamp(o *kube.Object) {
	o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{copies.ManagerLabel: copies.Manager}))
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{copies.ReleaseAnnotation: r.Name, copies.NamespaceAnnotation: r.Namespace}))
}

func isKept(live *kube.Object) bool {
	_, kept := live.GetAnnotations()[timeline.ResourcePolicyAnnotation]
	return kept
}

// asHelmWould returns the object as Helm will send it, for Helm to adopt.
func (r *Run) asHelmWould(n *graph.Node) (*kube.Object, error) {
	o, err := record.ObjectOf(n)
	if err != nil {
		return nil, err
	}
	annotations, labels := n.Get("metadata", "annotations").TextMap(), n.Get("metadata", "labels").TextMap()
	delete(annotations, manifest.FilenameAnnotation)
	delete(labels, manifest.FilenameAnnotation) // they may be an alias of the annotations
	o.SetAnnotations(annotations)
	o.SetLabels(labels)
	r.Stamp(o)
	if n.Is(graph.Secret) || n.Is(graph.ConfigMap) {
		// Helm sets this when it adopts the object. Set now, it would refuse the corrected value of a retry.
		unstructured.RemoveNestedField(o.Object, "immutable")
		if paths := n.UnquotedData(); len(paths) > 0 { // the API server's refusal would quote the value
			return nil, fmt.Errorf("%s is not a string: put it in quotes", paths[0])
		}
	}
	return o, nil
}

// sameContent reports whether it is plain that an update would change nothing. Where the API server has filled in defaults, it is not.
func sameContent(wanted, live *kube.Object) bool {
	content := func(o *kube.Object) string {
		o = o.DeepCopy()
		annotations := o.GetAnnotations()
		delete(annotations, journal.MarkAnnotation)
		labels := o.GetLabels()
		for _, field := range []string{"metadata", "status", "data", "stringData", "binaryData"} {
			delete(o.Object, field)
		}
		if kube.Text(o, "type") == "Opaque" {
			delete(o.Object, "type")
		}
		o.SetAnnotations(annotations)
		o.SetLabels(labels)
		text, _ := json.Marshal(o.Object)
		return string(text)
	}
	hasKeys := slices.Contains([]kube.Kind{kube.Secret, kube.ConfigMap}, kube.RefOf(wanted).Type)
	return content(wanted) == content(live) && maps.Equal(journal.KeysOf(wanted), journal.KeysOf(live)) && (hasKeys || wanted.Object["data"] == nil)
}

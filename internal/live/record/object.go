package record

import (
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// ObjectOf returns an object of a release as it is sent to the cluster.
func ObjectOf(n *graph.Node) (*kube.Object, error) {
	text, err := n.YAML()
	if err != nil {
		return nil, err
	}
	o := &kube.Object{}
	if err := yaml.Unmarshal([]byte(text), o); err != nil {
		return nil, err
	}
	o.SetNamespace(n.Key.Namespace)
	if _, marked := n.Annotation(manifest.FilenameAnnotation); marked {
		unmark(o.Object)
		if len(o.GetAnnotations()) == 0 {
			o.SetAnnotations(nil)
		}
	}
	return o, nil
}

// unmark takes off the annotation that Helm 4 adds only for its post-renderer. A YAML alias may have spread that to any field.
func unmark(field any) {
	switch field := field.(type) {
	case map[string]any:
		delete(field, manifest.FilenameAnnotation)
		for _, value := range field {
			unmark(value)
		}
	case []any:
		for _, item := range field {
			unmark(item)
		}
	}
}

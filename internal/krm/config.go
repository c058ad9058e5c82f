package krm

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Config returns the functionConfig as the text of a config file: a ConfigMap's data, or any other object's spec.
// A ConfigMap has only strings, so each is read as YAML unless isText says that its key takes a string.
func (l *List) Config(isText func(key string) bool) (string, error) {
	object := l.envelope.Field("functionConfig")
	if object.IsNilOrEmpty() {
		return "", nil
	}
	if object.Value.GetKind() != "ConfigMap" {
		if spec := object.Value.Field("spec"); !spec.IsNilOrEmpty() {
			return spec.Value.String()
		}
		return "", nil
	}
	config, data := yaml.NewMapRNode(nil), object.Value.GetDataMap()
	for _, key := range slices.Sorted(maps.Keys(data)) {
		value := yaml.NewStringRNode(data[key])
		if data[key] == "" { // as for a flag, that means unset
			continue
		} else if !isText(key) {
			parsed, err := yaml.Parse(data[key])
			if err != nil {
				return "", fmt.Errorf("the value of %s: %w", key, err)
			}
			value = parsed
		}
		config.YNode().Content = append(config.YNode().Content, yaml.NewStringRNode(key).YNode(), value.YNode())
	}
	return config.String()
}

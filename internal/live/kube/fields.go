package kube

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Fields returns the values of an object by their paths, without its metadata and its status.
// An item of a list goes by its name if it has one, as in spec.containers[main].image.
func Fields(o *Object) map[string]string {
	fields := map[string]string{}
	for key, value := range o.Object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status", "stringData"}, key) {
			flatten(key, value, fields)
		}
	}
	plain, _, _ := unstructured.NestedStringMap(o.Object, "stringData")
	for key, value := range plain { // as the API server stores it
		fields["data."+key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return fields
}

func flatten(path string, value any, fields map[string]string) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, entry := range value {
			flatten(path+"."+key, entry, fields)
		}
	case []any:
		for i, item := range value {
			entries, _ := item.(map[string]any)
			name, _ := entries["name"].(string)
			templateName, _, _ := unstructured.NestedString(entries, "metadata", "name")
			flatten(path+"["+cmp.Or(name, templateName, strconv.Itoa(i))+"]", item, fields)
		}
	default:
		fields[path] = fmt.Sprint(value)
	}
}

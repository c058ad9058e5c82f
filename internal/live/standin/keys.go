package standin

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// A key is an entry of a Secret or ConfigMap.
type key struct{ field, name string } // field is data or binaryData

// keys are values as the API server stores them. A nil value removes its key.
type keys map[key]*string

// String names the keys, and never their values.
func (k keys) String() string {
	var names []string
	for key := range k {
		names = append(names, key.name)
	}
	slices.Sort(names)
	return "the key " + strings.Join(names, ", the key ")
}

// keysOf returns the entries of a Secret or ConfigMap, and of any other object none.
func keysOf(o *object) keys {
	found := keys{}
	if o.GetAPIVersion() != "v1" || o.GetKind() != graph.Secret.Kind && o.GetKind() != graph.ConfigMap.Kind {
		return found
	}
	for _, field := range []string{"data", "binaryData", "stringData"} {
		entries, _, _ := unstructured.NestedNullCoercingStringMap(o.Object, field)
		for name, value := range entries {
			if field == "stringData" {
				found[key{"data", name}] = new(base64.StdEncoding.EncodeToString([]byte(value)))
			} else {
				found[key{field, name}] = &value
			}
		}
	}
	return found
}

func lackingKeys(wanted, live *object) keys {
	lacking, has := keysOf(wanted), keysOf(live)
	maps.DeleteFunc(lacking, func(k key, _ *string) bool { return has[k] != nil })
	return lacking
}

// setKeys changes some keys of a live object and nothing else, in the way that Helm wrote it.
func (c *cluster) setKeys(ctx context.Context, live *object, changes keys) error {
	applied, err := appliedByHelm(live)
	if err != nil {
		return err
	}
	patch, applies := map[string]map[string]*string{}, false
	for k, value := range changes {
		switch {
		case applied != nil && value != nil:
			applies = true
			if err := unstructured.SetNestedField(applied.Object, *value, k.field, k.name); err != nil {
				return err
			}
		case patch[k.field] == nil:
			patch[k.field] = map[string]*string{k.name: value}
		default:
			patch[k.field][k.name] = value
		}
	}
	if applies {
		if _, err := c.apply(ctx, applied, live.GetResourceVersion()); err != nil {
			return err
		}
	}
	client, err := c.clientFor(ctx, live)
	if err != nil || len(patch) == 0 {
		return err
	}
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = client.Patch(ctx, live.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: fieldManager})
	}
	return err
}

// appliedByHelm returns the fields that Helm owns by server-side apply, or nil if
// there are none. An apply that left them out would remove them.
func appliedByHelm(live *object) (*object, error) {
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != fieldManager || entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
			continue
		}
		var owned fieldpath.Set
		if err := owned.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, err
		}
		applied := &object{}
		applied.SetGroupVersionKind(live.GroupVersionKind())
		applied.SetNamespace(live.GetNamespace())
		applied.SetName(live.GetName())
		for path := range owned.Leaves().All() {
			var field []string
			for _, step := range path {
				if step.FieldName == nil { // an item of a list, which is taken whole
					break
				}
				field = append(field, *step.FieldName)
			}
			if value, found, _ := unstructured.NestedFieldNoCopy(live.Object, field...); found {
				if err := unstructured.SetNestedField(applied.Object, value, field...); err != nil {
					return nil, err
				}
			}
		}
		return applied, nil
	}
	return nil, nil
}

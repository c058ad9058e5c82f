package journal

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Key is an entry of a Secret or ConfigMap, or the line of an ExternalSecret that makes one.
type Key struct{ Field, Name string }

// external is the field of an ExternalSecret's keys, which are the items of spec.data.
const external = "spec"

// Keys are values as the API server stores them.
type Keys map[Key]string

// Sorted returns the keys by name.
func (k Keys) Sorted() []Key {
	return slices.SortedFunc(maps.Keys(k), func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
}

// Names words some keys for a message.
func Names(keys []Key) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	if len(names) == 1 {
		return "the key " + names[0]
	}
	return "the keys " + strings.Join(names, ", ")
}

// KeysOf returns an object's keys. Most kinds have none.
func KeysOf(o *kube.Object) Keys {
	found := Keys{}
	switch kind := kube.RefOf(o).Type; {
	case kind == kube.Secret || kind == kube.ConfigMap:
		for _, field := range []string{"data", "binaryData", "stringData"} {
			entries, _, _ := unstructured.NestedNullCoercingStringMap(o.Object, field)
			for name, value := range entries {
				if field == "stringData" {
					found[Key{"data", name}] = base64.StdEncoding.EncodeToString([]byte(value))
				} else {
					found[Key{field, name}] = value
				}
			}
		}
	case kind.Kind == "ExternalSecret" && strings.HasPrefix(kind.APIVersion, "external-secrets.io/"):
		for _, item := range externalItems(o) {
			text, _ := json.Marshal(item)
			found[externalKey(item)] = string(text)
		}
	}
	return found
}

// SetKeys adds, corrects or removes some keys of a live object, and changes nothing else but its mark.
type SetKeys struct {
	Live   *kube.Object
	Set    Keys
	Remove []Key
	Mark   Mark
}

func (s SetKeys) perform(ctx context.Context, j *Journal) error {
	if len(s.Set) > 0 {
		added := maps.Clone(s.Set)
		for had := range KeysOf(s.Live) {
			delete(added, had)
		}
		s.Mark.Run = j.Run
		j.note(kube.RefOf(s.Live), s.Live, added)
	}
	return j.whileUnchanged(ctx, s.Live, func(ctx context.Context, live *kube.Object) error {
		// Write as Helm wrote, or its next write would conflict. Only a patch removes what others may own too.
		applied, err := appliedByHelm(live)
		if err != nil {
			return err
		} else if applied != nil && (len(s.Set) > 0 || s.Remove[0].Field == external) {
			s.putOn(applied, live)
			if s.Mark.Revision == 0 {
				unstructured.RemoveNestedField(applied.Object, markField...)
			}
			_, err = j.writer.Apply(ctx, applied, live.GetResourceVersion())
			return err
		}
		patch := kube.RefOf(live).New()
		patch.SetResourceVersion(live.GetResourceVersion())
		s.putOn(patch, live)
		_, err = j.writer.Merge(ctx, patch)
		return err
	})
}

func (s SetKeys) putOn(o, live *kube.Object) {
	s.Mark.putOn(o)
	for _, key := range slices.Concat(s.Set.Sorted(), s.Remove) {
		value, sets := s.Set[key]
		switch {
		case key.Field == external:
			s.putItems(o, live)
		case sets:
			_ = unstructured.SetNestedField(o.Object, value, key.Field, key.Name)
		default:
			_ = unstructured.SetNestedField(o.Object, nil, key.Field, key.Name)
		}
	}
}

// putItems writes an ExternalSecret's list, which can only be replaced whole.
func (s SetKeys) putItems(o, live *kube.Object) {
	items := slices.DeleteFunc(externalItems(live), func(item any) bool {
		_, replaced := s.Set[externalKey(item)]
		return replaced || slices.Contains(s.Remove, externalKey(item))
	})
	for _, key := range s.Set.Sorted() {
		items = append(items, nil)
		_ = json.Unmarshal([]byte(s.Set[key]), &items[len(items)-1])
	}
	_ = unstructured.SetNestedSlice(o.Object, items, "spec", "data")
}

func externalItems(o *kube.Object) []any {
	items, _, _ := unstructured.NestedSlice(o.Object, "spec", "data")
	return items
}

func externalKey(item any) Key {
	fields, _ := item.(map[string]any)
	return Key{external, kube.Text(&kube.Object{Object: fields}, "secretKey")}
}

// appliedByHelm returns the fields that Helm owns by server-side apply, or nil if
// there are none. An apply that left them out would remove them.
func appliedByHelm(live *kube.Object) (*kube.Object, error) {
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != kube.FieldManager || entry.Operation != metav1.ManagedFieldsOperationApply || entry.FieldsV1 == nil {
			continue
		}
		var owned fieldpath.Set
		if err := owned.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, err
		}
		applied := kube.RefOf(live).New()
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

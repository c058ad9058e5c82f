package preflight

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// Helm's patches go by the struct tags of client-go's types.
func TestStrategiesAreThoseOfKubernetes(t *testing.T) {
	merged := 0
	for known, typ := range scheme.Scheme.AllKnownTypes() {
		_, hasMetadata := typ.FieldByName("ObjectMeta")
		isStable := !strings.Contains(known.Version, "alpha") && !strings.Contains(known.Version, "beta")
		if !hasMetadata || !isStable {
			continue
		}
		kind := kube.Kind{APIVersion: known.GroupVersion().String(), Kind: known.Kind}
		if !isBuiltIn(kind) {
			t.Errorf("%v is not taken for built in", kind)
		}
		merged += compareStrategies(t, kind.Kind, typ, strategiesOf(kind))
	}
	if merged < 100 {
		t.Errorf("only %d lists are merged", merged)
	}
}

// compareStrategies returns how many fields below a type have a strategy.
func compareStrategies(t *testing.T, path string, typ reflect.Type, ours strategicpatch.LookupPatchMeta) (count int) {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct || strings.Count(path, ".") > 8 {
		return 0
	}
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || name == "status" {
			continue
		}
		lookUp := ours.LookupPatchMetadataForStruct
		if field.Type.Kind() == reflect.Slice {
			lookUp = ours.LookupPatchMetadataForSlice
		}
		below, meta, err := lookUp(name)
		got := strings.Join(meta.GetPatchStrategies(), ",") + " " + meta.GetPatchMergeKey()
		want := field.Tag.Get("patchStrategy") + " " + field.Tag.Get("patchMergeKey")
		if err != nil || (got != want && !isInsideReplacedList(path)) {
			t.Errorf("%s.%s: got %q, %v; want %q", path, name, got, err, want)
			continue
		}
		if want != " " {
			count++
		}
		step := "." + name
		if field.Type.Kind() == reflect.Slice && want == " " {
			step += "[]"
		}
		count += compareStrategies(t, path+step, field.Type, below)
	}
	return count
}

func isInsideReplacedList(path string) bool { return strings.Contains(path, "[]") }

package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// decode returns the objects that Helm and kubectl read from a stream.
func decode(text string) ([]unstructured.Unstructured, error) {
	var objects []unstructured.Unstructured
	for decoder := kubeyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var raw json.RawMessage
		var o unstructured.Unstructured
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		if err := json.Unmarshal(raw, &o.Object); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
}

// afterEnd matches a document that follows "..." with no separator. Helm
// silently drops it; YAML and hookorder do not.
var afterEnd = regexp.MustCompile(`(?m)^\.\.\.(\s.*)?\n(\s*(#.*)?\n)*\s*([^-#\s]|-[^-]|--[^-])`)

// both reads a stream as hookorder and as Helm do, and skips one that either refuses.
func both(t *testing.T, text string) (*Stream, []unstructured.Unstructured) {
	stream, err := parseStream(text)
	if err != nil || afterEnd.MatchString(text) {
		t.Skip()
	}
	objects, err := decode(text)
	if err != nil {
		t.Skip()
	}
	if len(stream.Objects) != len(objects) {
		t.Fatalf("%d objects, Helm reads %d", len(stream.Objects), len(objects))
	}
	return stream, objects
}

// mayRefuse reports whether a stream has what the editor need not write back:
// a tag of the user's, or a key that is no string.
func mayRefuse(stream *Stream) bool {
	return slices.ContainsFunc(stream.Objects, func(o *Object) bool {
		return contains(o.doc.root, func(n *yaml.Node) bool {
			n = parseBody(n)
			return n.Style&yaml.TaggedStyle != 0 || n.Kind == yaml.MappingNode && hasOddKey(n)
		})
	})
}

func hasOddKey(mapping *yaml.Node) bool {
	for entry := range slices.Chunk(mapping.Content, 2) {
		if !(Value{entry[0]}).IsString() && !isMergeKey(entry[0]) {
			return true
		}
	}
	return false
}

// writes checks that Helm reads the objects from what the stream writes.
func writes(t *testing.T, stream *Stream, want []unstructured.Unstructured) {
	out, err := stream.Text()
	if err != nil {
		if !mayRefuse(stream) {
			t.Fatal("refused:", err)
		}
		t.Skip()
	}
	got, err := decode(strings.Join(out, ""))
	// Where keys such as 8 and 08 collide in JSON, Helm picks one by chance.
	for tries := 0; err == nil && !reflect.DeepEqual(got, want) && tries < 1000; tries++ {
		got, err = decode(strings.Join(out, ""))
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%v (-want +got):\n%s\nin %q", err, cmp.Diff(want, got), out)
	}
}

func seeds() []string {
	texts := []string{account + "---\n" + configMap + "...\n--- # comment\n" + jsonAccount, jsonAccount + jsonAccount, configMap, list}
	for _, c := range edits {
		texts = append(texts, c.in)
	}
	return append(texts, bodies...)
}

func FuzzSplit(f *testing.F) {
	for _, text := range seeds() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for doc := range split(text) {
			joined.WriteString(doc.text)
		}
		if joined.String() != text {
			t.Fatalf("the documents add up to %q", joined.String())
		}
		stream, want := both(t, text)
		writes(t, stream, want)
		if last := len(want) - 1; last > 0 {
			stream.Objects[0], stream.Objects[last], want[0], want[last] = stream.Objects[last], stream.Objects[0], want[last], want[0]
			writes(t, stream, want)
		}
	})
}

func FuzzHeader(f *testing.F) {
	for _, text := range seeds() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		header := parseHeader(text)
		whole, err := parseWhole(text)
		if header == nil || err != nil || newLimits(len(text)).admit(whole, len(text)) != nil {
			t.Skip()
		}
		if !equal(header, whole) {
			t.Fatalf("the header says\n%s\nand the whole\n%s", encodeBlock(header), encodeBlock(whole))
		}
	})
}

func FuzzEdit(f *testing.F) {
	for i, text := range seeds() {
		f.Add(text, "pre-install", uint8(i))
	}
	f.Fuzz(func(t *testing.T, text, value string, choice uint8) {
		stream, want := both(t, text)
		if len(want) == 0 || !utf8.ValidString(value) {
			t.Skip()
		}
		o, fields := stream.Objects[0], want[0].Object
		set := func(path ...string) {
			for i := range path { // a null is an empty mapping
				if found, ok, _ := unstructured.NestedFieldNoCopy(fields, path[:i]...); ok && found == nil {
					unstructured.RemoveNestedField(fields, path[:i]...)
				}
			}
			o.Set(path, Text(value))
			if unstructured.SetNestedField(fields, value, path...) != nil {
				t.Skip()
			}
		}
		set("metadata", "annotations", "helm.sh/hook")
		if choice&1 != 0 {
			set("metadata", "name")
		}
		if choice&2 != 0 {
			o.Delete("metadata", "labels")
			unstructured.RemoveNestedField(fields, "metadata", "labels")
		}
		if items, _, _ := unstructured.NestedSlice(fields, "items"); choice&4 != 0 && o.IsList() && len(items) > 1 {
			o.Items = append(o.Items[1:], o.Items[0])
			fields["items"] = append(items[1:], items[0])
		}
		if choice&8 != 0 {
			stream.Objects, want = append(stream.Objects, o.Copy()), append(want, want[0])
		}
		writes(t, stream, want)
	})
}

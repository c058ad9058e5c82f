package manifest

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/utils"
)

// A Path leads from an object to one of its fields. A step is a key, an index
// such as "[2]", or, in a pattern, "[]" for every item.
type Path []string

// AnnotationField is the field that holds an annotation.
func AnnotationField(key string) Path { return Path{"metadata", "annotations", key} }

// ParsePath reads a path such as "spec.containers[].env". As in kustomize, a key
// that has a dot stands in brackets, or has a backslash before the dot.
func ParsePath(text string) Path {
	var path Path
	for _, step := range utils.SmarterPathSplitter(strings.ReplaceAll(text, "[", ".["), ".") {
		if _, isIndex := index(step); !isIndex && step != "[]" {
			step = strings.Trim(step, `[]"'`)
		}
		if step != "" {
			path = append(path, step)
		}
	}
	return path
}

// Join returns a new path that goes on with the steps.
func (p Path) Join(steps ...string) Path { return slices.Concat(p, steps) }

func (p Path) String() string { return strings.ReplaceAll(strings.Join(p, "."), ".[", "[") }

// index returns the number in a step such as "[2]".
func index(step string) (int, bool) {
	if !strings.HasPrefix(step, "[") {
		return 0, false
	}
	i, err := strconv.Atoi(strings.Trim(step, "[]"))
	return i, err == nil && i >= 0
}

// A Value is a read-only part of an object, seen as Helm's decoder sees it:
// aliases and merges are followed, and the last of a repeated key wins.
// The zero Value is an absent field, and every method works on it.
type Value struct{ node *yaml.Node }

// Get returns the value at the path.
func (v Value) Get(path ...string) Value {
	n := v.node
	for _, step := range path {
		n = child(n, step)
	}
	return Value{resolve(n)}
}

// Exists reports whether the field is there, even if null.
func (v Value) Exists() bool { return v.node != nil }

// IsNull reports whether the field is absent or null.
func (v Value) IsNull() bool { return isNull(v.node) }

// IsString reports whether the API server would receive a string. Helm reads
// YAML 1.1, in which a bare yes or off is none.
func (v Value) IsString() bool {
	n := v.node
	return n != nil && n.Kind == yaml.ScalarNode && (n.Style != 0 || n.ShortTag() == "!!timestamp" || n.ShortTag() == stringTag && !isKeyword(n.Value))
}

// Text returns a scalar as it was written, without quotes, and else "".
func (v Value) Text() string {
	if v.IsNull() || v.node.Kind != yaml.ScalarNode || v.node.Tag == bodyTag {
		return ""
	}
	return v.node.Value
}

// Equal reports whether two values decode to the same.
func (v Value) Equal(other Value) bool {
	if v.IsNull() || other.IsNull() {
		return v.IsNull() == other.IsNull()
	}
	return equal(v.node, other.node)
}

// Items returns the items of a sequence.
func (v Value) Items() []Value {
	if v.node == nil || v.node.Kind != yaml.SequenceNode {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = Value{resolve(n)}
	}
	return items
}

// Texts returns the text of each item of a sequence.
func (v Value) Texts() []string {
	var texts []string
	for _, item := range v.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Entries yields a mapping's entries in order, a repeated key each time.
func (v Value) Entries() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.node == nil || v.node.Kind != yaml.MappingNode {
			return
		}
		for entry := range slices.Chunk(merged(v.node), 2) {
			if !yield(resolve(entry[0]).Value, Value{resolve(entry[1])}) {
				return
			}
		}
	}
}

// TextMap returns a mapping of scalars, such as labels.
func (v Value) TextMap() map[string]string {
	texts := map[string]string{}
	for key, value := range v.Entries() {
		texts[key] = value.Text()
	}
	return texts
}

// Find yields every value that is not null at the pattern, with its path.
func (v Value) Find(pattern Path) iter.Seq2[Path, Value] {
	return func(yield func(Path, Value) bool) { find(v.node, pattern, 0, make([]int, 0, 8), yield) }
}

// find goes on from step at of the pattern. It has taken the items of those indexes.
func find(n *yaml.Node, pattern Path, at int, indexes []int, yield func(Path, Value) bool) bool {
	for ; at < len(pattern) && pattern[at] != "[]" && n != nil; at++ {
		n = child(n, pattern[at])
	}
	if n = resolve(n); isNull(n) {
		return true
	}
	if at == len(pattern) {
		path := slices.Clone(pattern)
		for _, i := range indexes {
			path[slices.Index(path, "[]")] = "[" + strconv.Itoa(i) + "]"
		}
		return yield(path, Value{n})
	}
	if n.Kind != yaml.SequenceNode {
		return true
	}
	for i, item := range n.Content {
		if !find(item, pattern, at+1, append(indexes, i), yield) {
			return false
		}
	}
	return true
}

// Text makes a string. Whatever it holds, it is read back as that string.
func Text(s string) Value {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: s}
	if !isWord(s) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return Value{n}
}

// List makes a sequence.
func List(items ...Value) Value {
	n := &yaml.Node{Kind: yaml.SequenceNode, Tag: sequenceTag}
	for _, item := range items {
		n.Content = append(n.Content, item.node)
	}
	return Value{n}
}

// Map makes an empty mapping, to be filled by [Value.With].
func Map() Value { return Value{&yaml.Node{Kind: yaml.MappingNode, Tag: mappingTag}} }

// With returns the mapping with one more entry. An absent value adds none.
func (v Value) With(key string, value Value) Value {
	if !value.Exists() {
		return v
	}
	return Value{withEntry(v.node, key, value.node)}
}

// isWord reports whether s needs no quotes in any version of YAML.
func isWord(s string) bool {
	for i, c := range []byte(s) {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || strings.IndexByte("0123456789-_./,", c) < 0) {
			return false
		}
	}
	return s != "" && !isKeyword(s)
}

func isKeyword(s string) bool {
	return len(s) <= len("false") &&
		slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(s))
}

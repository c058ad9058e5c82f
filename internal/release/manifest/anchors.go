package manifest

import (
	"iter"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Anchored yields each value of an object that has a YAML anchor.
func (o *Object) Anchored() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		contains(o.node, func(n *yaml.Node) bool { return n.Anchor != "" && !yield(Value{n}) })
	}
}

// Origin returns where the value at a path is written. That is another path
// if an alias or a merge leads to it, and nil if there is no value.
func (o *Object) Origin(path ...string) Path {
	return placeOf(o.Get(path...).node, o.node, nil)
}

func placeOf(sought, n *yaml.Node, at Path) Path {
	if n == sought {
		return at
	}
	for i, c := range n.Content {
		step := "[" + strconv.Itoa(i) + "]"
		if n.Kind == yaml.MappingNode {
			step = resolve(n.Content[i-i%2]).Value
		}
		if found := placeOf(sought, c, at.Join(step)); found != nil {
			return found
		}
	}
	return nil
}

// confineFilename keeps Helm 4's annotation to an edited object's own annotations. If those have an
// anchor, it shows at each alias too, and Helm would not remove it from an alias that an edit has written out.
func (o *Object) confineFilename() *yaml.Node {
	field := Path{"metadata", "annotations"}
	annotations := o.Get(field...)
	edited := o.doc == nil || o.node != o.doc.root
	if !edited || !annotations.Get(FilenameAnnotation).Exists() || annotations.node.Anchor == "" {
		return o.node
	}
	return with(withoutKey(o.node, FilenameAnnotation), field, annotations.node)
}

// withoutKey returns a tree that has the key in none of its mappings. It shares what is unchanged.
func withoutKey(n *yaml.Node, key string) *yaml.Node {
	kind := resolve(n).Kind
	if kind == yaml.ScalarNode {
		return n
	}
	d := draft(n)
	if kind == yaml.MappingNode {
		d = withEntry(n, key, nil)
	}
	for i, c := range d.Content {
		d.Content[i] = withoutKey(c, key)
	}
	if slices.Equal(d.Content, merged(resolve(n))) {
		return n
	}
	if isAlias(n) {
		d.Anchor = ""
	}
	return d
}

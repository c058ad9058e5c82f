package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An Object is a Kubernetes object: a document, or an item of a wrapper.
// Its fields are for reading; edits go through its methods.
type Object struct {
	Group, Kind     string
	Namespace, Name string
	Source          string // the chart's template, if known
	Line            int    // in the stream; 0 for a new object

	// Items are what a wrapper holds. Callers may reorder and add to them.
	Items []*Object

	node        *yaml.Node // the draft
	annotations Value      // of the draft, which every rule asks for
	doc         *document  // nil for an item or a new object
	lead        string     // empty documents before this one
	itemsAt     Path       // nil unless this is a wrapper
	err         error      // the first edit that could not be made
}

// New makes an object from a mapping.
func New(content Value, source string) *Object {
	o := newObject(content.node, source, 0)
	o.Line = 0
	return o
}

func newObject(n *yaml.Node, source string, linesBefore int) *Object {
	o := &Object{node: n, Source: source, Line: linesBefore + n.Line}
	o.annotations = o.Get("metadata", "annotations")
	o.Kind = o.Get("kind").Text()
	if group, _, ok := strings.Cut(o.Get("apiVersion").Text(), "/"); ok {
		o.Group = group
	}
	o.Name, o.Namespace = o.Get("metadata", "name").Text(), o.Get("metadata", "namespace").Text()
	if file, ok := o.Annotation(FilenameAnnotation); ok {
		o.Source = file
	}
	o.findItems(linesBefore)
	return o
}

// String names the object as Kind/name.
func (o *Object) String() string { return o.Kind + "/" + o.DisplayName() }

// DisplayName is the name or, failing that, the generateName.
func (o *Object) DisplayName() string {
	if o.Name == "" {
		return o.Get("metadata", "generateName").Text()
	}
	return o.Name
}

// Get returns the value at the path, edits included.
func (o *Object) Get(path ...string) Value { return Value{o.node}.Get(path...) }

// Annotation returns an annotation and whether it is there.
func (o *Object) Annotation(key string) (string, bool) {
	v := o.annotations.Get(key)
	return v.Text(), v.Exists()
}

// Flagged reports whether the annotation says "true".
func (o *Object) Flagged(key string) bool {
	value, _ := o.Annotation(key)
	return value == "true"
}

// Set puts the value at the path. If the object's shape forbids that, writing
// the stream fails.
func (o *Object) Set(path Path, value Value) {
	if n := with(o.node, path, value.node); n != nil {
		o.node = n
		o.Name, o.annotations = o.Get("metadata", "name").Text(), o.Get("metadata", "annotations")
	} else if o.err == nil {
		o.err = o.fault(fmt.Sprintf("cannot set %s: %s is not a mapping", path, path[:len(path)-1]))
	}
}

// Delete removes the key at the path, if it is there.
func (o *Object) Delete(path ...string) {
	if o.Get(path...).Exists() {
		o.Set(path, Value{})
	}
}

// Append adds items to the sequence at the path.
func (o *Object) Append(path Path, items ...Value) {
	list := List().node
	if old := o.Get(path...); len(old.Items()) > 0 {
		list = draft(old.node)
	}
	list.Content = append(list.Content, List(items...).node.Content...)
	o.Set(path, Value{list})
}

// Annotate sets an annotation.
func (o *Object) Annotate(key, value string) {
	path := Path{"metadata", "annotations", key}
	if old := o.Get(path...); !old.IsString() || old.Text() != value {
		o.Set(path, Text(value))
	}
}

// Copy returns a document with the same content, whose edits are its own.
func (o *Object) Copy() *Object {
	c := *o
	c.lead, c.Items = "", slices.Clone(o.Items)
	for i, item := range c.Items {
		c.Items[i] = item.Copy()
	}
	return &c
}

// YAML returns the object as one document, which may lack a separator.
func (o *Object) YAML() (string, error) { return o.render("\n") }

// render returns the object's document. Each way of making it disturbs more of
// the text than the one before; the first whose result equals the draft wins.
func (o *Object) render(eol string) (string, error) {
	want, err := o.tree()
	if err != nil {
		return "", err
	}
	if o.doc != nil {
		if want == o.doc.root {
			return o.doc.text, nil
		}
		for _, expandAliases := range []bool{false, true} {
			if text, ok := splice(o.doc, want, expandAliases); ok && o.doc.becomes(text, want) {
				return text, nil
			}
		}
		eol = lineEnd(o.doc.text)
	}
	if text := strings.ReplaceAll("---\n"+sourceLine(o)+encodeBlock(want), "\n", eol); says(text, want) {
		return text, nil
	}
	return "", o.fault("cannot be edited without changing what it says; annotate it with hookorder/skip: \"true\" to leave it alone")
}

func (o *Object) fault(reason string) error {
	return &Error{Source: o.Source, Line: o.Line, Reason: o.String() + ": " + reason}
}

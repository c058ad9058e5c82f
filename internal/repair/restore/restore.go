// Package restore puts back what Helm 4 changes on the way to any post-renderer: it
// splits each List, adds newlines to folded text, and before 4.3 drops those that end a document.
package restore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Plain is a rendering that Helm made with no post-renderer. Its random values
// differ from those of the real one, so only its shape is used.
type Plain struct {
	stream *manifest.Stream
	// Printed is set if the result is printed. Helm then ends each hook with a newline, as it does only ordinary objects that it stores.
	Printed bool
}

// Read parses a rendering.
func Read(manifests string) (*Plain, error) {
	stream, err := manifest.Read(strings.NewReader(manifests))
	return &Plain{stream: stream}, err
}

// Unsplittable returns a List on which Helm 4 fails if there is a post-renderer, or nil.
func (p *Plain) Unsplittable() *manifest.Object {
	for _, o := range p.stream.Objects {
		if isSplit(o) && o.ItemsShareAnchors() {
			return o
		}
	}
	return nil
}

func isSplit(o *manifest.Object) bool { return o.Kind == "List" && len(o.Items) > 0 }

func isHook(o *manifest.Object) bool {
	_, is := o.Annotation(hooks.EventAnnotation)
	return is
}

type identity struct {
	source, kind, namespace, name string
	hook                          bool
}

func identify(o *manifest.Object) identity {
	return identity{o.Source, o.Kind, o.Namespace, o.DisplayName(), isHook(o)}
}

// Covers reports whether the rendering has every ordinary object of the real one. One made without a cluster may not.
func (p *Plain) Covers(given *manifest.Stream) bool {
	known := map[identity]bool{}
	for _, o := range p.stream.Objects {
		for _, item := range append(slices.Clip(o.Items), o) {
			known[identify(item)] = true
		}
	}
	return !slices.ContainsFunc(given.Objects, func(o *manifest.Object) bool { return !isHook(o) && !known[identify(o)] })
}

// Into edits the objects that Helm gave its post-renderer. A List stays split if each of its items
// is installed already as an object of its own: made a hook again, it would be deleted.
func (p *Plain) Into(given *manifest.Stream, installed func(*manifest.Object) bool) error {
	unmatched := map[identity][]*manifest.Object{}
	for _, o := range given.Objects {
		unmatched[identify(o)] = append(unmatched[identify(o)], o)
	}
	match := func(plain *manifest.Object) *manifest.Object {
		id := identify(plain)
		if len(unmatched[id]) == 0 {
			return nil
		}
		o := unmatched[id][0]
		unmatched[id] = unmatched[id][1:]
		reshape(o, plain, p.Printed || !isHook(plain))
		return o
	}
	listOf := map[*manifest.Object]*manifest.Object{}
	for _, plain := range p.stream.Objects {
		if !isSplit(plain) {
			match(plain)
			continue
		}
		var items []*manifest.Object
		for _, item := range plain.Items {
			if o := match(item); o != nil {
				items = append(items, o)
			}
		}
		_, kept := plain.Annotation("helm.sh/resource-policy")
		switch {
		case !isHook(plain) && !kept && !slices.ContainsFunc(plain.Items, isHook): // split, it is the same objects
		case len(items) < len(plain.Items):
			return fmt.Errorf("Helm 4 splits %s in %s for any post-renderer, and it cannot be put together again, since its items have random names: use plain helm for this chart", plain, plain.Source) //nolint:staticcheck // Helm is a name
		case !isHook(plain) || slices.ContainsFunc(items, func(o *manifest.Object) bool { return !installed(o) }):
			list := join(plain, items)
			for _, item := range items {
				listOf[item] = list
			}
		}
	}
	var objects []*manifest.Object
	for _, o := range given.Objects {
		if list := listOf[o]; list == nil {
			objects = append(objects, o)
		} else if !slices.Contains(objects, list) {
			objects = append(objects, list)
		}
	}
	given.Objects = objects
	return nil
}

func join(plain *manifest.Object, items []*manifest.Object) *manifest.Object {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = item.Copy()
		items[i].Delete(manifest.AnnotationField(manifest.FilenameAnnotation)...)
		if len(items[i].Get("metadata", "annotations").TextMap()) == 0 {
			items[i].Delete("metadata", "annotations")
		}
	}
	list := manifest.NewList(plain.Name, plain.Source, items)
	list.Set(manifest.Path{"metadata"}, plain.Get("metadata"))
	list.Annotate(manifest.FilenameAnnotation, plain.Source)
	return list
}

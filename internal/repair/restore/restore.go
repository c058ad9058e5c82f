// Package restore puts back what Helm 4 changes on the way to any post-renderer: it splits each
// List, drops annotations that are an alias, adds newlines to folded text, and before 4.3 drops those
// that end a document. Whatever else an object has lost is refused.
package restore

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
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
	// Blind is set if the chart looks at the cluster and this rendering could not, so its objects may have other fields.
	Blind bool

	differences map[[2]*manifest.Object]difference
}

// Read parses a rendering.
func Read(manifests string) (*Plain, error) {
	stream, err := manifest.Read(strings.NewReader(manifests))
	return &Plain{stream: stream, differences: map[[2]*manifest.Object]difference{}}, err
}

// Obstacle tells why Helm 4 cannot give this chart to any post-renderer unharmed, or is "".
func (p *Plain) Obstacle() string {
	for _, o := range p.stream.Objects {
		if isSplit(o) && o.ItemsShareAnchors() {
			return fmt.Sprintf("the items of %s in %s share YAML anchors, on which Helm 4 fails with any post-renderer", o, o.Source)
		}
	}
	for _, o := range p.documents() {
		if origin := o.Origin("metadata"); len(origin) > 0 && origin[0] != "metadata" {
			return fmt.Sprintf("the metadata of %s in %s is a YAML alias, on which Helm 4 fails with any post-renderer", o, o.Source)
		}
		if key := bookkeepingAnnotation(o); key != "" {
			return fmt.Sprintf("%s in %s has the annotation %s, which Helm 4 changes with any post-renderer", o, o.Source, key)
		}
	}
	return ""
}

// HasObjectIn reports whether a template has rendered any. The glob is relative to the chart, as for --show-only.
func (p *Plain) HasObjectIn(glob string) bool {
	return slices.ContainsFunc(p.stream.Objects, func(o *manifest.Object) bool {
		_, template, _ := strings.Cut(o.Source, "/")
		matches, _ := path.Match(filepath.ToSlash(glob), template)
		return matches
	})
}

// documents returns the objects as Helm 4 gives them to a post-renderer: with each List split.
func (p *Plain) documents() []*manifest.Object {
	var all []*manifest.Object
	for _, o := range p.stream.Objects {
		if isSplit(o) {
			all = append(all, o.Items...)
		} else {
			all = append(all, o)
		}
	}
	return all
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

// Covers reports whether the rendering has every ordinary object of the real one, and no field
// that the real one lacks. One made without a cluster may not, if the chart looks at the cluster.
func (p *Plain) Covers(given *manifest.Stream) bool {
	p.putBackAliases(given)
	known := map[identity][]*manifest.Object{}
	for _, plain := range slices.Concat(p.documents(), p.stream.Objects) { // a List may come split or whole
		known[identify(plain)] = append(known[identify(plain)], plain)
	}
	for _, o := range given.Objects {
		twins := known[identify(o)]
		if len(twins) == 0 && isHook(o) { // its name may be random
			continue
		}
		if !slices.ContainsFunc(twins, func(plain *manifest.Object) bool { return !p.differenceOf(o, plain).isLoss() }) {
			return false
		}
	}
	return true
}

// differenceOf compares two objects once.
func (p *Plain) differenceOf(o, plain *manifest.Object) difference {
	pair := [2]*manifest.Object{o, plain}
	d, known := p.differences[pair]
	if !known {
		d = compare(o, plain)
		p.differences[pair] = d
	}
	return d
}

// Into edits the objects that Helm gave its post-renderer. A List stays split if each of its items
// is installed already as an object of its own: made a hook again, it would be deleted.
func (p *Plain) Into(given *manifest.Stream, installed func(*manifest.Object) bool) error {
	p.putBackAliases(given)
	var losses []error
	unmatched := map[identity][]*manifest.Object{}
	for _, o := range given.Objects {
		unmatched[identify(o)] = append(unmatched[identify(o)], o)
	}
	match := func(plain *manifest.Object) *manifest.Object {
		id := identify(plain)
		if len(unmatched[id]) == 0 {
			return nil
		}
		// Of several hooks of one name, the plain rendering may have another first.
		i := max(0, slices.IndexFunc(unmatched[id], func(o *manifest.Object) bool { return !p.differenceOf(o, plain).isLoss() }))
		o := unmatched[id][i]
		unmatched[id] = slices.Delete(unmatched[id], i, i+1)
		if d := p.differenceOf(o, plain); d.isLoss() && !p.Blind {
			losses = append(losses, fmt.Errorf("%s in %s lacks %s, which it has under plain Helm 4, and that cannot be put back: "+
				"use plain helm for this chart", o, o.Source, d.missing))
		}
		reshape(o, plain, p.Printed || !isHook(plain))
		return o
	}
	listOf := map[*manifest.Object]*manifest.Object{}
	for _, plain := range p.stream.Objects {
		cameWhole := len(unmatched[identify(plain)]) > 0 // before 4.2, Helm splits only a List that is alone in its file
		if !isSplit(plain) || cameWhole {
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
	return errors.Join(losses...)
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

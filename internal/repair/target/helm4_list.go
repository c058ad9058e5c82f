package target

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// maxLooseCopies is how many copies --scope all adds as hooks of their own.
// Helm stores the release again and starts a watch for every hook, so more
// than that travel in a List.
const maxLooseCopies = 8

// addInLists adds lasting pre-install copies of the objects, which come in order
// of weight, in as few hooks as keep that order.
func (c copier) addInLists(nodes []*graph.Node, weights weight.Weights) {
	var batch []*manifest.Object
	var first *graph.Node
	lists, interrupted := 0, false
	hookFor := func(n *graph.Node) hooks.Hook {
		return hooks.Hook{Events: []hooks.Event{hooks.PreInstall}, Weight: weights[n]}
	}
	flush := func() {
		if len(batch) > maxLooseCopies {
			lists++
			batch = []*manifest.Object{c.listHook(batch, first, hookFor(first), lists)}
		}
		for _, o := range batch {
			c.script.Quietly(edit.Add{Object: o})
		}
		batch, first, interrupted = nil, nil, false
	}
	for i, n := range nodes {
		if interrupted && weights[n] > weights[nodes[i-1]] {
			flush()
		}
		made := c.copyOf(n, copies.Lasting, hookFor(n), graph.Ref{})
		if listable(n) {
			batch, first = append(batch, made), cmp.Or(first, n)
		} else {
			c.script.Quietly(edit.Add{Object: made})
			interrupted = true
		}
	}
	flush()
}

// listHook makes the nth List of copies, which runs when the first of them would.
func (c copier) listHook(items []*manifest.Object, first *graph.Node, hook hooks.Hook, nth int) *manifest.Object {
	name := "hookorder-copies"
	if nth > 1 {
		name += "-" + strconv.Itoa(nth)
	}
	list := manifest.NewList(name, first.Source, items)
	hook.Policies = copies.Lasting.Policies()
	c.script.Quietly(slices.Concat(edit.AsHook(list, hook), copies.InheritFilename(list, cmp.Or(first.List, first.Object)))...)
	return list
}

// listable reports whether Helm is sure to accept the object in a List. It leaves
// a single object to the API server, but validates a List itself, and more
// strictly: it fills in no defaults, and takes no null for an empty string.
func listable(n *graph.Node) bool {
	roleRef := n.Get("roleRef")
	return n.Key.IsAccess() && (roleRef.IsNull() || !roleRef.Get("apiGroup").IsNull()) && !holdsNull(n.Get(), false)
}

// holdsNull reports whether there is a null in a list, or among labels or annotations.
func holdsNull(v manifest.Value, isTextMap bool) bool {
	for key, value := range v.Entries() {
		if isTextMap && value.IsNull() || holdsNull(value, key == "labels" || key == "annotations") {
			return true
		}
	}
	return slices.ContainsFunc(v.Items(), func(item manifest.Value) bool { return item.IsNull() || holdsNull(item, false) })
}

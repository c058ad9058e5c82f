package plan

import (
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// maxLooseCopies is how many copies --scope all adds as hooks of their own.
// Helm stores the release again and starts a watch for every hook, so more
// than that travel in a List.
const maxLooseCopies = 8

// addBatched adds lasting pre-install copies of the objects, which come in order
// of weight, in as few hooks as keep that order.
func (p *planner) addBatched(nodes []*graph.Node, weight weights) {
	var batch []*manifest.Object
	lists, interrupted := 0, false
	flush := func() {
		if len(batch) > maxLooseCopies {
			lists++
			batch = []*manifest.Object{listHook(batch, lists)}
		}
		*p.objects = append(*p.objects, batch...)
		batch, interrupted = nil, false
	}
	for i, n := range nodes {
		if interrupted && weight[n] > weight[nodes[i-1]] {
			flush()
		}
		c := p.copyOf(n, lasting, hooks.Hook{Events: []hooks.Event{hooks.PreInstall}, Weight: weight[n]}, graph.Ref{})
		if listable(n) {
			batch = append(batch, c)
		} else {
			p.add(c)
			interrupted = true
		}
	}
	flush()
}

// listHook makes the nth List of copies, which runs when the first of them would.
func listHook(copies []*manifest.Object, nth int) *manifest.Object {
	name := "hookorder-copies"
	if nth > 1 {
		name += "-" + strconv.Itoa(nth)
	}
	list := manifest.NewList(name, copies[0].Source, copies)
	writeHook(list, hooks.Parse(copies[0].Annotation))
	inheritFilename(list, copies[0])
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

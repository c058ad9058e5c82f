package target

import (
	"math"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// Order only sorts the documents, which is safe under every installer.
var Order = Target{
	Name:      "order",
	Installer: installer.Helm3,
	Timeline:  asWritten,
	Passes:    func(Options) []edit.Pass { return []edit.Pass{sortDocuments} },
}

// sortDocuments puts the documents in install order.
func sortDocuments(t *timeline.Helm, script *edit.Script) error {
	arrange(script, nil, t.Documents, t.Sorted())
	return nil
}

// SortItems puts the items of every wrapper in install order, under any target.
func SortItems(t *timeline.Helm, script *edit.Script) error {
	sortItems(script, t.Documents, t.Options)
	return nil
}

func sortItems(script *edit.Script, objects []*manifest.Object, options graph.Options) {
	for _, wrapper := range objects {
		if len(wrapper.Items) == 0 || timeline.Skipped(wrapper) {
			continue
		}
		within := options
		if !wrapper.IsList() {
			within = options.Elsewhere()
		}
		sortItems(script, wrapper.Items, within)
		sorted := graph.New(wrapper.Items, within).Sorted()
		if !slices.Equal(sorted, wrapper.Items) && wrapper.ItemsShareAnchors() {
			script.Warn("%s: its items share YAML anchors, so they keep their order", wrapper)
		} else {
			arrange(script, wrapper, wrapper.Items, sorted)
		}
	}
}

// arrange adds the edit for a new order, with a change for each object that overtakes another.
func arrange(script *edit.Script, wrapper *manifest.Object, was, sorted []*manifest.Object) {
	place := make(map[*manifest.Object]int, len(was))
	for i, o := range was {
		place[o] = i
	}
	var moves []edit.Change
	earliest := math.MaxInt
	for _, o := range slices.Backward(sorted) {
		if place[o] > earliest {
			moves = append(moves, edit.Change{Action: edit.Move, Object: o, Detail: "ahead of " + was[earliest].String()})
		}
		earliest = min(earliest, place[o])
	}
	if slices.Reverse(moves); len(moves) > 0 {
		script.Edits = append(script.Edits, edit.Edit{Ops: []edit.Op{edit.Arrange{Wrapper: wrapper, Objects: sorted}}, Changes: moves})
	}
}

package restore

import (
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A difference is how the fields of an object differ from those that it has in the plain rendering.
// Values do not count: a generated one differs each time.
type difference struct {
	missing manifest.Path // the first field that only the plain one has
	extra   bool          // the real one has a field of its own, as with a random key
}

// isLoss reports whether the real object is the plain one, less something.
func (d difference) isLoss() bool { return d.missing != nil && !d.extra }

func compare(o, plain *manifest.Object) difference {
	var d difference
	for top := range plain.Get().Entries() {
		d.add(manifest.Path{top}, o.Body(top), plain.Body(top))
	}
	return d
}

func (d *difference) add(at manifest.Path, given, plain manifest.Value) {
	givenParts, plainParts := parts(given), parts(plain)
	// An empty annotation has a meaning, and an empty map of them has none.
	said := len(plainParts) > 0 || plain.IsString() || plain.Text() != ""
	if said && given.IsNull() && d.missing == nil {
		d.missing = at
	}
	for step := range givenParts {
		if _, known := plainParts[step]; !known && step != manifest.FilenameAnnotation && step != "annotations" {
			d.extra = true
		}
	}
	for step, part := range plainParts {
		d.add(append(slices.Clip(at), step), givenParts[step], part)
	}
}

// parts returns the entries of a mapping or the items of a sequence, by their step in a path.
func parts(v manifest.Value) map[string]manifest.Value {
	var all map[string]manifest.Value // most values have none
	put := func(step string, part manifest.Value) {
		if all == nil {
			all = map[string]manifest.Value{}
		}
		all[step] = part
	}
	for key, value := range v.Entries() {
		put(key, value)
	}
	for i, item := range v.Items() {
		put("["+strconv.Itoa(i)+"]", item)
	}
	return all
}

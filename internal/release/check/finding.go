package check

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Finding is one fault, or a few of one kind.
type Finding struct {
	Rule     string
	Severity Severity
	Object   *graph.Node
	Field    manifest.Path
	// Related is the second object, if there is one. An ignore on it counts too.
	Related *graph.Node
	// Keys tell it from other faults of the same objects: a key, a verb, an event. Each is a fault of its own.
	Keys []string
	// Alike are the other objects with the same fault, for which it stands too.
	Alike []*graph.Node
	// Example is Object or Related, if that is only the first of several that show the fault. It is then no part of the fingerprint.
	Example *graph.Node

	Message string // goes on from the object's name: what is wrong, and what will happen
	Cure    *cure.Cure
	Entry   Entry
}

// An Entry is a finding as part of a list. It is zero if the finding stands alone.
type Entry struct {
	Heading string // which the findings of one list share
	Rows    []Row
}

// Lines returns the rows as text.
func (e Entry) Lines() []string {
	lines := make([]string, len(e.Rows))
	for i, row := range e.Rows {
		lines[i] = row.Name
		if row.Detail != "" {
			lines[i] += ": " + row.Detail
		}
	}
	return lines
}

// A Row is a line of a list: an object, and where or why it is named.
type Row struct{ Name, Detail string }

func entry(heading, name, detail string) Entry { return Entry{heading, []Row{{name, detail}}} }

// partSeparator stands between the parts of a fingerprint.
const partSeparator = "."

// Fingerprint identifies the finding wherever it moves and however it is worded. It has a part
// for each fault, so that mending one fault does not make the rest look new. Baselines hold it: it must not change.
func (f Finding) Fingerprint() string {
	identity := func(n *graph.Node) []string {
		if n == nil || n == f.Example {
			return nil
		}
		return []string{n.Group, n.Kind, n.Namespace, n.DisplayName()}
	}
	keys := f.Keys
	if len(keys) == 0 {
		keys = []string{""}
	}
	var parts []string
	for _, n := range append([]*graph.Node{f.Object}, f.Alike...) {
		for _, key := range keys {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", f.Rule, identity(n), identity(f.Related), key))
			parts = append(parts, fmt.Sprintf("%x", sum[:8]))
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), partSeparator)
}

// Parts returns the parts of a fingerprint.
func Parts(fingerprint string) []string { return strings.Split(fingerprint, partSeparator) }

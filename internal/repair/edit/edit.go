// Package edit holds what a pass wants done to a release, as values, and the
// one place that does it.
package edit

import (
	"fmt"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Pass reads a timeline, and adds to a script what is to be done about it. It
// changes no object of the release itself.
type Pass func(t *timeline.Helm, script *Script) error

// An Action is a kind of change, as users see it.
type Action string

// The actions.
const (
	MakeHook    Action = "annotate"
	Copy        Action = "copy"
	Deployer    Action = "deployer"
	Fix         Action = "fix"
	LowerWeight Action = "lower-weight"
	Move        Action = "move"
	Omit        Action = "omit"
	Rewrite     Action = "rewrite"
	Stage       Action = "stage"
	Wave        Action = "wave"
)

// A Change tells users what an edit does to one object, and why.
type Change struct {
	Action Action
	Object *manifest.Object
	Detail string
	Cause  graph.Ref // the reference that called for it, if one did
}

// An Edit is operations that belong together, and the changes that they amount to.
type Edit struct {
	Ops     []Op
	Changes []Change
}

// A Script is the edits of one pass, in order.
type Script struct {
	Edits    []Edit
	Warnings []string // what was left out, or asked for and not done
}

// Do adds an edit that users see as one change.
func (s *Script) Do(change Change, ops ...Op) { s.Edits = append(s.Edits, Edit{ops, []Change{change}}) }

// Quietly adds an edit that only completes others.
func (s *Script) Quietly(ops ...Op) { s.Edits = append(s.Edits, Edit{Ops: ops}) }

// Warn adds a warning.
func (s *Script) Warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

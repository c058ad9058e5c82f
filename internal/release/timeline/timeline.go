// Package timeline tells what an installer creates and deletes, in which step,
// and what each pod finds there. It changes nothing. There is a file for each
// installer. Repairs and rules judge by the same timeline, so they cannot
// disagree about what is late.
package timeline

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// A Phase is a run of objects that an installer creates in order, such as the
// hooks of one of Helm's events, the ordinary objects, or a stage.
type Phase string

// A Timeline is what one installer does with one release.
type Timeline interface {
	// Phases lists the phases in the order of a release's life. Some may be empty.
	Phases() []Phase
	// Steps returns the objects of a phase, in the order of their creation.
	Steps(Phase) []*graph.Node
	// HelmHook returns the hook annotations of Helm that place a step, if any do.
	HelmHook(*graph.Node) hooks.Hook
	// Needs lists what the pods of a phase need, the earliest pod first. If
	// include is not nil, it chooses the pods.
	Needs(phase Phase, include func(pod *graph.Node) bool) []Need
}

package engine

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Phase is a run of objects that the installer creates in order.
type Phase struct {
	Name  string `json:"name"` // a hook event, "install" for the ordinary objects, "stage N", or such as "Sync wave -1"
	Steps []Step `json:"steps"`
}

// A Step is one object of a phase.
type Step struct {
	Object manifest.ID    `json:"object"`
	Weight *int           `json:"weight,omitempty"` // of a hook
	Policy []hooks.Policy `json:"deletePolicy,omitempty"`
	Copy   string         `json:"copy,omitempty"` // lasting, temporary or renamed, if it is a copy
}

func phasesOf(installed timeline.Timeline) []Phase {
	phases := []Phase{}
	for _, phase := range installed.Phases() {
		nodes := installed.Steps(phase)
		if len(nodes) == 0 {
			continue
		}
		steps := make([]Step, len(nodes))
		for i, n := range nodes {
			hook := installed.HelmHook(n)
			steps[i] = Step{Object: n.ID(), Policy: hook.Policies}
			steps[i].Copy, _ = n.Annotation(timeline.CopyAnnotation)
			if !hook.Ordinary() {
				steps[i].Weight = new(hook.Weight)
			}
		}
		phases = append(phases, Phase{string(phase), steps})
	}
	return phases
}

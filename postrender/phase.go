package postrender

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Phase is a run of objects that the installer creates in order.
type Phase struct {
	Name  string `json:"name"` // a hook event, "install" for the ordinary objects, "stage N", or such as "Sync wave -1"
	Steps []Step `json:"steps"`
}

// A Step is one object of a phase.
type Step struct {
	Object Object         `json:"object"`
	Weight *int           `json:"weight,omitempty"` // of a hook
	Policy []hooks.Policy `json:"deletePolicy,omitempty"`
	Copy   string         `json:"copy,omitempty"` // lasting, temporary or renamed, if it is a copy
}

func (r *Result) addPhases(installed timeline.Timeline) {
	r.Phases = []Phase{}
	for _, phase := range installed.Phases() {
		nodes := installed.Steps(phase)
		if len(nodes) == 0 {
			continue
		}
		steps := make([]Step, len(nodes))
		for i, n := range nodes {
			hook := installed.HelmHook(n)
			steps[i] = Step{Object: nameOf(n.Object), Policy: hook.Policies}
			steps[i].Copy, _ = n.Annotation(timeline.CopyAnnotation)
			if !hook.Ordinary() {
				steps[i].Weight = new(hook.Weight)
			}
		}
		r.Phases = append(r.Phases, Phase{string(phase), steps})
	}
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A shift is an object whose place in the order differs from the previous revision's.
type shift struct {
	Object manifest.ID `json:"object"`
	Was    []string    `json:"was"` // each phase, with the weight of a hook; none if it is new
	Now    []string    `json:"now"` // none if it is gone
}

func (s shift) String() string {
	was, now := strings.Join(s.Was, ", "), strings.Join(s.Now, ", ")
	switch {
	case was == "":
		return "new\t" + Plain(s.Object.String()) + "\t" + now
	case now == "":
		return "gone\t" + Plain(s.Object.String()) + "\twas " + was
	default:
		return "moved\t" + Plain(s.Object.String()) + "\t" + now + "; was " + was
	}
}

// Since adds what has changed in the order since a previous revision.
func (p *Plan) Since(previous *engine.Result) {
	var shifts []shift
	at := map[manifest.ID]int{}
	for i, phases := range [][]engine.Phase{p.Phases, previous.Phases} {
		for _, phase := range phases {
			for _, step := range phase.Steps {
				if _, seen := at[step.Object]; !seen {
					at[step.Object], shifts = len(shifts), append(shifts, shift{step.Object, []string{}, []string{}})
				}
				place, s := phase.Name, &shifts[at[step.Object]]
				if step.Weight != nil {
					place = fmt.Sprintf("%s at weight %d", place, *step.Weight)
				}
				if i == 0 {
					s.Now = append(s.Now, place)
				} else {
					s.Was = append(s.Was, place)
				}
			}
		}
	}
	p.Shifts = new(slices.DeleteFunc(append([]shift{}, shifts...), func(s shift) bool { return slices.Equal(s.Was, s.Now) }))
}

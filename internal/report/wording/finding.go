package wording

import (
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/cure"
)

// A Finding has its cure in words.
type Finding struct {
	engine.Finding
	Fix string `json:"fix"`
}

// longCure is the most bytes of a cure that each finding of a fault repeats.
// A Job that lacks n objects has n findings, and a cure that names all n.
const longCure = 1000

// Findings words the findings for a format that shows each on its own. A long cure stands in full only at its first finding.
func Findings(findings []engine.Finding) []Finding {
	worded := make([]Finding, len(findings))
	repeated := map[*cure.Cure]string{}
	for i, f := range findings {
		text, seen := repeated[f.Cure]
		if !seen {
			text = Cure(f.Cure)
			repeated[f.Cure] = text
		}
		if !seen && len(text) > longCure && len(f.Cure.Steps) > 0 {
			repeated[f.Cure] = Lead(f.Cure) + " make the changes that the first finding on " + f.Object.String() + " lists"
		}
		worded[i] = Finding{f, text}
	}
	return worded
}

// Brief returns a finding's cure without its steps, if those follow a list and a command does them all.
func Brief(f engine.Finding) *cure.Cure {
	if len(f.Entry.Rows) > 0 && len(f.Cure.Ways) > 0 {
		return cure.By(f.Cure.Ways...)
	}
	return f.Cure
}

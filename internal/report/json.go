package report

import (
	"io"

	"github.com/hookorder/hookorder/postrender"
)

type jsonFinding struct {
	postrender.Finding
	File string `json:"file,omitempty"`
}

type jsonReport struct {
	Target   postrender.Target   `json:"target,omitempty"`
	Findings []jsonFinding       `json:"findings"`
	Skipped  []string            `json:"skipped,omitempty"`
	Changes  []postrender.Change `json:"changes"`
	Warnings []string            `json:"warnings,omitempty"`
	Error    string              `json:"error,omitempty"`
}

// JSON writes the findings, the changes and any error for programs.
func (r Report) JSON(w io.Writer) error {
	out := jsonReport{Findings: []jsonFinding{}, Changes: []postrender.Change{}, Skipped: r.skipped()}
	for _, release := range r.Releases {
		for _, f := range release.Findings {
			out.Findings = append(out.Findings, jsonFinding{f, release.File})
		}
		out.Target = release.Target
		out.Changes = append(out.Changes, release.Changes...)
		out.Warnings = append(out.Warnings, release.Warnings...)
	}
	if r.Err != nil {
		out.Error = r.Err.Error()
	}
	return writeJSON(w, out)
}

package report

import (
	"io"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/report/wording"
)

type jsonFinding struct {
	wording.Finding
	File         string   `json:"file,omitempty"`
	Release      string   `json:"release,omitempty"` // where a file is not all that tells it from others
	Values       []string `json:"values,omitempty"`
	Template     string   `json:"template,omitempty"` // the file of source
	TemplateLine int      `json:"templateLine,omitempty"`
}

type jsonReport struct {
	Target   string          `json:"target,omitempty"`
	Findings []jsonFinding   `json:"findings"`
	Skipped  []string        `json:"skipped,omitempty"`
	Changes  []engine.Change `json:"changes"`
	Warnings []string        `json:"warnings,omitempty"`
	Notices  []string        `json:"notices,omitempty"`
	Error    string          `json:"error,omitempty"`
	Deploy   *Deploy         `json:"deploy,omitempty"`
}

// JSON writes the findings, the changes and any error for programs.
func (r Report) JSON(w io.Writer) error {
	out := jsonReport{Findings: []jsonFinding{}, Changes: []engine.Change{}, Skipped: r.skipped(), Warnings: r.Warnings(), Notices: r.notices()}
	for _, release := range r.Releases {
		for _, f := range wording.Findings(release.Findings) {
			entry := jsonFinding{Finding: f, File: release.Input.File, Values: release.Input.Values}
			if label := release.Input.Label(); label != entry.File {
				entry.Release = label
			}
			if f.Source != "" {
				entry.Template, entry.TemplateLine = release.locate(f.Finding)
			}
			out.Findings = append(out.Findings, entry)
		}
		out.Target = release.Target
		out.Changes = append(out.Changes, release.Changes...)
	}
	if out.Deploy = r.Deploy; r.Deploy != nil {
		for _, f := range r.Deploy.Preflight.Findings {
			out.Findings = append(out.Findings, jsonFinding{Finding: f.Finding, Template: f.Template, TemplateLine: f.TemplateLine})
		}
	}
	if r.Err != nil {
		out.Error = r.Err.Error()
	}
	return writeJSON(w, out)
}

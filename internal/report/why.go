package report

import (
	"io"
	"strings"

	"github.com/hookorder/hookorder/internal/live/diagnose"
)

// Diagnoses are what `why` has found.
type Diagnoses []diagnose.Diagnosis

// Text writes a line for each release, and below it the details of any trouble.
func (all Diagnoses) Text(w io.Writer) error {
	var out strings.Builder
	for _, d := range all {
		out.WriteString(Plain(d.Headline()) + "\n")
		for _, message := range Messages(d.Summary) {
			for i, line := range message {
				out.WriteString(strings.Repeat("  ", 1+min(i, len(d.Causes), 1)) + Plain(line) + "\n")
			}
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// JSON writes them for programs.
func (all Diagnoses) JSON(w io.Writer) error {
	return writeJSON(w, struct {
		Version  int       `json:"version"`
		Releases Diagnoses `json:"releases"`
	}{1, all})
}

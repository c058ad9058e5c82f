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
		messages, rest := new(Transcript).ofSummary(d.Summary)
		for _, message := range messages {
			out.WriteString(indented("  ", message[:1]) + indented("    ", message[1:]))
		}
		out.WriteString(indented("  ", rest))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func indented(indent string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(indent + Plain(line) + "\n")
	}
	return text.String()
}

// JSON writes them for programs.
func (all Diagnoses) JSON(w io.Writer) error {
	return writeJSON(w, struct {
		Version  int       `json:"version"`
		Releases Diagnoses `json:"releases"`
	}{1, all})
}

package report

import (
	"io"
	"strings"

	"github.com/hookorder/hookorder/internal/live/explain"
)

// Accounts are what `why` has found.
type Accounts []explain.Account

// Text writes a line for each release, and below it the details of any trouble.
func (accounts Accounts) Text(w io.Writer) error {
	var out strings.Builder
	for _, account := range accounts {
		out.WriteString(Plain(account.Headline()) + "\n")
		for _, message := range account.Messages() {
			for i, line := range message {
				out.WriteString(strings.Repeat("  ", 1+min(i, len(account.Causes), 1)) + Plain(line) + "\n")
			}
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// JSON writes them for programs.
func (accounts Accounts) JSON(w io.Writer) error {
	return writeJSON(w, struct {
		Version  int      `json:"version"`
		Releases Accounts `json:"releases"`
	}{1, accounts})
}

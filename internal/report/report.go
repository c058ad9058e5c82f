// Package report writes findings and plans. There is a file for each format.
// Names come from the manifests, so each format escapes them in its own way.
package report

import (
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookorder/hookorder/postrender"
)

// A Release is the result for one input.
type Release struct {
	File string // "" for standard input
	*postrender.Result
}

// A Report is the findings of one run.
type Report struct {
	Releases   []Release
	Err        error  // what stopped the run, if anything did
	SourceRoot string // the chart's folder, or the one that holds it
	Version    string
	Color      bool
}

// locate returns the file to point a reader at, and the line if it is known. A
// line of the rendered stream says nothing about the template.
func (r Report) locate(release Release, f postrender.Finding) (file string, line int) {
	if f.Source == "" {
		return filepath.ToSlash(release.File), f.Line
	}
	source := f.Source // it starts with the chart's name, which need not be its folder's
	if _, err := os.Stat(filepath.Join(r.SourceRoot, "Chart.yaml")); err == nil && r.SourceRoot != "" {
		_, source, _ = strings.Cut(source, "/")
	}
	return path.Join(filepath.ToSlash(r.SourceRoot), source), 0
}

// Plain spells out whatever could end a line or steer a terminal.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func skippedNotice(rules []string) string {
	return "skipped for want of a namespace: " + strings.Join(rules, ", ") + " (pass --namespace)"
}

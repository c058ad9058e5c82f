// Package report writes findings and plans. There is a file for each format.
// Names come from the manifests, so each format escapes them in its own way.
package report

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Release is the result for one input.
type Release struct {
	*engine.Result
	Input source.Release
	// Notices tell what is no finding and helps to read them, such as what a live release waits for.
	Notices []string

	locator source.Locator
}

// NewRelease pairs a result with its input. root holds the templates of input that came rendered.
func NewRelease(input source.Release, result *engine.Result, root string) Release {
	r := Release{Result: result, Input: input, locator: input.Locator(root)}
	if result != nil && result.Hookless && input.Chart == "" && input.Stored == nil {
		r.Notices = []string{"the input has no hooks. `helm get manifest` leaves them out: use `helm get all` or --live"}
	}
	if result != nil && result.PreviousHooksUnknown {
		r.Notices = append(r.Notices, "the previous revision shows no hooks, and is taken to have had the same. "+
			"`helm get manifest` leaves them out: use `helm get all` or --live")
	}
	return r
}

// locate returns the file to point a reader at, and the line if it is known.
func (r Release) locate(f engine.Finding) (file string, line int) {
	if f.Source == "" {
		return filepath.ToSlash(r.Input.File), f.Line
	}
	file, line = r.locator.Locate(f.Source, f.Line)
	return filepath.ToSlash(file), line
}

// fromHere makes a path below the working folder relative to it, which in CI is the repository.
func fromHere(file string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return filepath.ToSlash(filepath.Clean(file))
}

// remedy is the text of a finding's cure for a format that shows each finding on its own.
func (r Release) remedy(f wording.Finding) string {
	if len(r.Input.Values) > 0 {
		return f.Fix + " (found with " + strings.Join(r.Input.Values, ", ") + ")"
	}
	return f.Fix
}

// A Report is the findings of one run.
type Report struct {
	Releases []Release
	Err      error // what stopped the run, if anything did
	// Deploy is nil unless `hookorder helm` has worked on a release.
	Deploy  *Deploy
	Version string
	Color   bool
	// Notes and ByHand add to the text the notes, and the changes to a chart that a command would spare its author.
	Notes, ByHand bool
}

// Add adds a release, less the findings that the same chart has had with other values.
func (r *Report) Add(release Release) {
	identity := func(f engine.Finding) [3]string { return [3]string{f.Source, string(f.Severity), f.Fingerprint} }
	seen := map[[3]string]bool{}
	for _, earlier := range r.Releases {
		for _, f := range earlier.Findings {
			if release.Input.Chart != "" && earlier.Input.Chart == release.Input.Chart {
				seen[identity(f)] = true
			}
		}
	}
	release.Findings = slices.DeleteFunc(slices.Clone(release.Findings), func(f engine.Finding) bool { return seen[identity(f)] })
	r.Releases = append(r.Releases, release)
}

// Warnings returns those of every release, each once, and one for each ignore that none has used.
func (r Report) Warnings() []string {
	var warnings []string
	uses := map[string]int{}
	for _, release := range r.Releases {
		for _, warning := range release.Warnings {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
		for _, ignore := range release.UnusedIgnores {
			if uses[ignore]++; uses[ignore] == len(r.Releases) {
				warnings = append(warnings, "the ignore "+ignore+" matches no finding")
			}
		}
	}
	return warnings
}

// notices returns all that qualifies the findings.
func (r Report) notices() []string {
	var notices []string
	for _, release := range r.Releases {
		for _, notice := range release.Notices {
			if len(r.Releases) > 1 && release.Input.Stored == nil {
				notice = release.Input.Label() + ": " + notice
			}
			if release.Input.Part == "" { // it came from `helm template`, which prints hooks
				notices = append(notices, notice)
			}
		}
	}
	if skipped := r.skipped(); len(skipped) > 0 {
		notices = append(notices, "skipped for want of a namespace: "+strings.Join(skipped, ", ")+" (pass --namespace)")
	}
	return notices
}

func (r Report) skipped() []string {
	var rules []string
	for _, release := range r.Releases {
		rules = append(rules, release.Skipped...)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// Plain spells out whatever could end a line or steer a terminal. It breaks up ##[, ##vso[ and
// the like, which CI systems obey anywhere in a line. Their :: counts only at a line's start.
func Plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	if !strings.Contains(text, "##") {
		return out.String()
	}
	return regexp.MustCompile(`#(#\w*\[)`).ReplaceAllString(out.String(), "# $1")
}

// jsonEscapes keep a string from being a command of a CI system or a terminal, should the JSON end up in a log.
// JSON has these characters only in strings.
var jsonEscapes = strings.NewReplacer("##", `\u0023\u0023`, "\u009b", `\u009b`, "\u009d", `\u009d`)

func writeJSON[T any](w io.Writer, value T) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = jsonEscapes.WriteString(out, text.String()) // Flush returns the error
	return out.Flush()
}

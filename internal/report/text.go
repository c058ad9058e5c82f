package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// lineLength is what a wide terminal shows.
const lineLength = 110

// colors are the terminal's codes for the severities.
var colors = map[check.Severity]string{
	check.Error:   "1;31",
	check.Warning: "1;33",
	check.Note:    "1;36",
}

// Text writes the findings for people, with a summary. Notes are only counted, unless they are asked for.
func (r Report) Text(w io.Writer) error {
	var out strings.Builder
	counts := map[check.Severity]int{}
	for _, release := range r.Releases {
		labelled := len(r.Releases) == 1 && len(release.Input.Values) == 0
		for _, fault := range Faults(release.Findings) {
			if counts[fault[0].Severity]++; fault[0].Severity == check.Note && !r.Notes {
				continue
			}
			if !labelled {
				out.WriteString(r.paint("4", Plain(release.Input.Label())) + "\n\n")
				labelled = true
			}
			out.WriteString(r.Fault(release, fault) + "\n")
		}
	}
	out.WriteString(summary(counts))
	if counts[check.Note] > 0 && !r.Notes {
		out.WriteString(" (--notes shows notes)")
	}
	out.WriteString("\n")
	for _, notice := range r.notices() {
		out.WriteString(Plain(notice) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func summary(counts map[check.Severity]int) string {
	var parts []string
	for _, severity := range check.Severities() {
		if n := counts[severity]; n == 1 {
			parts = append(parts, "1 "+string(severity))
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, severity))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

// Faults groups the findings of one rule on one object, such as all that a Job lacks.
func Faults(findings []engine.Finding) [][]engine.Finding {
	var faults [][]engine.Finding
	type identity struct {
		rule     string
		severity check.Severity
		object   manifest.ID
		line     int
	}
	at := map[identity]int{}
	for _, f := range findings {
		fault := identity{f.Rule, f.Severity, f.Object, f.Line}
		if _, seen := at[fault]; !seen {
			at[fault], faults = len(faults), append(faults, nil)
		}
		faults[at[fault]] = append(faults[at[fault]], f)
	}
	return faults
}

// Fault returns one of [Faults] as lines of text.
func (r Report) Fault(release Release, fault []engine.Finding) string {
	f, where := fault[0], ""
	switch file, line := release.locate(f); {
	case file != "" && line > 0:
		where = fmt.Sprintf("  (%s:%d)", Plain(file), line)
	case file != "":
		where = "  (" + Plain(file) + ")"
	case line > 0:
		where = fmt.Sprintf("  (line %d)", line)
	}
	lines := []string{fmt.Sprintf("%s  %s  %s%s", r.paint(colors[f.Severity], string(f.Severity)), f.Rule, r.paint("1", Plain(f.Object.String())), where)}
	return strings.Join(slices.Concat(lines, sentences(fault), r.cures(fault)), "\n  ") + "\n"
}

// sentences returns what is wrong. Findings with one heading become a list below it.
func sentences(fault []engine.Finding) []string {
	var headings []string
	entries, width := map[string][]check.Row{}, 0
	for _, f := range fault {
		heading := cmp.Or(f.Entry.Heading, strings.TrimPrefix(f.Message, f.Object.String()+" "))
		if _, seen := entries[heading]; !seen {
			headings, entries[heading] = append(headings, heading), nil
		}
		for _, row := range f.Entry.Rows {
			entries[heading], width = append(entries[heading], row), max(width, len(Plain(row.Name)))
		}
	}
	var lines []string
	for _, heading := range headings {
		lines = append(lines, Plain(heading))
		for _, e := range entries[heading] {
			lines = append(lines, strings.TrimRight(fmt.Sprintf("  %-*s  %s", width, Plain(e.Name), Plain(e.Detail)), " "))
		}
	}
	return lines
}

// cures returns each cure once.
func (r Report) cures(fault []engine.Finding) []string {
	var lines []string
	seen, said := map[*cure.Cure]bool{}, map[string]bool{}
	for _, f := range fault {
		if seen[f.Cure] {
			continue
		}
		seen[f.Cure] = true
		shown := wording.Brief(f)
		if r.ByHand {
			shown = f.Cure
		}
		sentence := wording.Cure(shown)
		switch {
		case said[sentence]:
		case len(shown.Steps) < 2 && len(sentence) < lineLength:
			lines = append(lines, "fix: "+Plain(sentence))
		default:
			lines = append(lines, "fix: "+Plain(wording.Lead(shown)))
			for _, step := range wording.Steps(shown) {
				lines = append(lines, "  "+Plain(step))
			}
		}
		said[sentence] = true
	}
	return lines
}

func (r Report) paint(code, text string) string {
	if !r.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/postrender"
)

// lineLength is what a wide terminal shows.
const lineLength = 110

// colors are the terminal's codes for the severities.
var colors = map[postrender.Severity]string{
	postrender.SeverityError:   "1;31",
	postrender.SeverityWarning: "1;33",
	postrender.SeverityNote:    "1;36",
}

// Text writes the findings for people, with a summary. Notes are only counted, unless they are asked for.
func (r Report) Text(w io.Writer) error {
	var out strings.Builder
	counts := map[postrender.Severity]int{}
	for _, release := range r.Releases {
		labelled := len(r.Releases) == 1 && len(release.Input.Values) == 0
		for _, fault := range Faults(release.Findings) {
			if counts[fault[0].Severity]++; fault[0].Severity == postrender.SeverityNote && !r.Notes {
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
	if counts[postrender.SeverityNote] > 0 && !r.Notes {
		out.WriteString(" (--notes shows notes)")
	}
	out.WriteString("\n")
	for _, notice := range r.notices() {
		out.WriteString(Plain(notice) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// severities has the gravest first.
var severities = []postrender.Severity{postrender.SeverityError, postrender.SeverityWarning, postrender.SeverityNote}

func summary(counts map[postrender.Severity]int) string {
	var parts []string
	for _, severity := range severities {
		if n := counts[severity]; n == 1 {
			parts = append(parts, "1 "+string(severity))
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, severity))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no findings")
}

// Faults groups the findings of one rule on one object, such as all that a Job lacks.
func Faults(findings []postrender.Finding) [][]postrender.Finding {
	var faults [][]postrender.Finding
	at := map[postrender.Finding]int{}
	for _, f := range findings {
		fault := postrender.Finding{Rule: f.Rule, Severity: f.Severity, Object: f.Object, Line: f.Line}
		if _, seen := at[fault]; !seen {
			at[fault], faults = len(faults), append(faults, nil)
		}
		faults[at[fault]] = append(faults[at[fault]], f)
	}
	return faults
}

// Fault returns one of [Faults] as lines of text.
func (r Report) Fault(release Release, fault []postrender.Finding) string {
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
	layouts := make([]check.Layout, len(fault))
	for i, f := range fault {
		layouts[i] = release.Layout(f)
	}
	return strings.Join(slices.Concat(lines, sentences(layouts), r.fixes(layouts)), "\n  ") + "\n"
}

// sentences returns what is wrong. Findings with one heading become a list below it.
func sentences(layouts []check.Layout) []string {
	var headings []string
	entries, width := map[string][]check.Row{}, 0
	for _, l := range layouts {
		heading := cmp.Or(l.Entry.Heading, l.Message)
		if _, seen := entries[heading]; !seen {
			headings, entries[heading] = append(headings, heading), nil
		}
		for _, row := range l.Entry.Rows {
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

// fixes returns each cure once.
func (r Report) fixes(layouts []check.Layout) []string {
	var lines, seen []string
	for _, l := range layouts {
		fix := l.ShortFix()
		if r.ByHand {
			fix = l.Fix
		}
		if slices.Contains(seen, fix.String()) {
			continue
		}
		if seen = append(seen, fix.String()); len(fix.Steps) < 2 && len(fix.String()) < lineLength {
			lines = append(lines, "fix: "+Plain(fix.String()))
			continue
		}
		lines = append(lines, "fix: "+Plain(fix.Lead()))
		for _, step := range fix.Steps {
			lines = append(lines, "  "+Plain(step))
		}
	}
	return lines
}

func (r Report) paint(code, text string) string {
	if !r.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

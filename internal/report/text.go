package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/postrender"
)

// colors are the terminal's codes for the severities.
var colors = map[postrender.Severity]string{
	postrender.SeverityError:   "1;31",
	postrender.SeverityWarning: "1;33",
	postrender.SeverityNote:    "1;36",
}

// Text writes the findings for people, with a summary.
func (r Report) Text(w io.Writer) error {
	var out strings.Builder
	counts := map[postrender.Severity]int{}
	for _, release := range r.Releases {
		if (len(r.Releases) > 1 || len(release.Input.Values) > 0) && len(release.Findings) > 0 {
			out.WriteString(r.paint("4", Plain(release.Input.Label())) + "\n\n")
		}
		for _, fault := range Faults(release.Findings) {
			out.WriteString(r.Fault(release, fault) + "\n")
			counts[fault[0].Severity]++
		}
	}
	var parts []string
	for _, severity := range []postrender.Severity{postrender.SeverityError, postrender.SeverityWarning, postrender.SeverityNote} {
		if n := counts[severity]; n == 1 {
			parts = append(parts, "1 "+string(severity))
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, severity))
		}
	}
	if len(parts) == 0 {
		parts = []string{"no findings"}
	}
	out.WriteString(strings.Join(parts, ", ") + "\n")
	for _, notice := range r.notices() {
		out.WriteString(Plain(notice) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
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
	var fixes []string
	steps := strings.NewReplacer("in the chart, annotate ", "in the chart,\n    annotate ", "; annotate ", "\n    annotate ", "; use the new ", "\n    use the new ")
	lines = append(lines, sentences(fault)...)
	for _, f := range fault {
		if !slices.Contains(fixes, f.Fix) {
			fixes = append(fixes, f.Fix)
		}
	}
	for _, fix := range fixes {
		lines = append(lines, "fix: "+steps.Replace(Plain(fix)))
	}
	return strings.Join(lines, "\n  ") + "\n"
}

// sentences returns the messages of a fault. Those that differ only in the object
// that is needed become one, such as "needs Role/a, RoleBinding/b (for ...), which ...".
func sentences(fault []postrender.Finding) []string {
	const needs = " and needs "
	var all []string
	objects := map[[2]string][]string{}
	var frames [][2]string // what stands before and after the objects
	for _, f := range fault {
		before, rest, _ := strings.Cut(Plain(strings.TrimPrefix(f.Message, f.Object.String()+" ")), needs)
		object, after, _ := strings.Cut(rest, " ")
		frame := [2]string{before, after}
		if objects[frame] == nil {
			frames = append(frames, frame)
		}
		objects[frame] = append(objects[frame], object)
	}
	for _, frame := range frames {
		if sentence := frame[0]; frame[1] == "" {
			all = append(all, sentence)
		} else {
			all = append(all, sentence+needs+strings.Join(objects[frame], ", ")+" "+frame[1])
		}
	}
	return all
}

func (r Report) paint(code, text string) string {
	if !r.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

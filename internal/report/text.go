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
		if len(r.Releases) > 1 && len(release.Findings) > 0 {
			out.WriteString(r.paint("4", Plain(release.File)) + "\n\n")
		}
		for _, f := range release.Findings {
			out.WriteString(r.Finding(release, f) + "\n")
			counts[f.Severity]++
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
	if skipped := r.skipped(); len(skipped) > 0 {
		out.WriteString(skippedNotice(skipped) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Finding returns one finding as lines of text.
func (r Report) Finding(release Release, f postrender.Finding) string {
	where := ""
	switch file, line := r.locate(release, f); {
	case file != "" && line > 0:
		where = fmt.Sprintf("  (%s:%d)", Plain(file), line)
	case file != "":
		where = "  (" + Plain(file) + ")"
	case line > 0:
		where = fmt.Sprintf("  (line %d)", line)
	}
	return fmt.Sprintf("%s  %s  %s%s\n  %s\n  fix: %s\n",
		r.paint(colors[f.Severity], string(f.Severity)), f.Rule, r.paint("1", Plain(f.Object.String())), where,
		Plain(strings.TrimPrefix(f.Message, f.Object.String()+" ")), Plain(f.Fix))
}

func (r Report) paint(code, text string) string {
	if !r.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (r Report) skipped() []string {
	var rules []string
	for _, release := range r.Releases {
		rules = append(rules, release.Skipped...)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

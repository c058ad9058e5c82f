package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// maxSummary is what GitHub takes as the summary of a step, less room for other commands of that step.
const maxSummary = 900 << 10

// A ranked is a finding among those of all releases.
type ranked struct {
	wording.Finding
	release *Release
	turn    int // among the findings of its fault
}

// worstFirst orders the findings by severity, and then as the rules are listed. GitHub shows
// only ten of a level, so each fault has its turn before the second finding of any.
func (r Report) worstFirst() []ranked {
	var all []ranked
	for _, release := range r.Releases {
		for _, fault := range Faults(release.Findings) {
			for turn, f := range wording.Findings(fault) {
				all = append(all, ranked{f, &release, turn})
			}
		}
	}
	place := map[string]int{}
	for i, rule := range check.Rules() {
		place[rule.Name] = i
	}
	severities := check.Severities()
	slices.SortStableFunc(all, func(a, b ranked) int {
		return cmp.Or(slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity), min(a.turn, 1)-min(b.turn, 1), place[a.Rule]-place[b.Rule])
	})
	return all
}

// StepSummary writes all findings as Markdown, for the summary of a step of GitHub Actions.
func (r Report) StepSummary(w io.Writer) error {
	var rows strings.Builder
	counts := map[check.Severity]int{}
	for _, f := range r.worstFirst() {
		if f.turn == 0 {
			counts[f.Severity]++
		}
		if rows.Len() < maxSummary {
			file, _ := f.release.locate(f.Finding.Finding)
			fmt.Fprintf(&rows, "| %s | %s | %s | %s | %s |\n", f.Severity, f.Rule, cell(cmp.Or(file, f.release.Input.Label())), cell(f.Message), cell(f.release.remedy(f.Finding)))
		}
	}
	text := "### hookorder: " + summary(counts) + "\n\n"
	if rows.Len() > 0 {
		text += "| Severity | Rule | File | Finding | Fix |\n|---|---|---|---|---|\n" + rows.String() + "\n"
	}
	if rows.Len() >= maxSummary {
		text += "GitHub takes no more than this. The rest is in the step's log.\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

// cell keeps text from being read as Markdown or HTML, where a backslash makes any punctuation plain.
func cell(text string) string {
	var out strings.Builder
	for _, r := range Plain(text) {
		if strings.ContainsRune("\\`*_[]<>|&~!#$@:", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// GitHub writes the findings as workflow commands, which annotate a pull request.
func (r Report) GitHub(w io.Writer) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, f := range r.worstFirst() {
		command := string(f.Severity)
		if f.Severity == check.Note {
			command = "notice"
		}
		where := ""
		if file, line := f.release.locate(f.Finding.Finding); file != "" {
			where = fmt.Sprintf("file=%s,line=%d,", property.Replace(Plain(fromHere(file))), max(line, 1))
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", command, where, f.Rule, message.Replace(Plain(f.Message)+"\nfix: "+Plain(f.release.remedy(f.Finding))))
	}
	for _, notice := range r.notices() {
		out.WriteString("::notice title=hookorder::" + message.Replace(Plain(notice)) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookorder/hookorder/postrender"
)

// Mermaid draws the plan: a box for each phase, a solid arrow for what comes
// next, and a dotted one from a field to what was changed for it.
func (p Plan) Mermaid(w io.Writer) error {
	lines := []string{"flowchart LR"}
	first := map[postrender.Object]string{}
	for i, phase := range p.Phases {
		lines = append(lines, fmt.Sprintf(`  subgraph p%d["%s"]`, i, mermaidText(phase.Name)), "    direction TB")
		for j, s := range phase.Steps {
			id, label := fmt.Sprintf("p%d_%d", i, j), mermaidText(s.Object.String())
			if s.Weight != nil {
				label += "<br>weight " + strconv.Itoa(*s.Weight)
			}
			if s.Copy != "" {
				label += ", " + mermaidText(s.Copy) + " copy"
			}
			lines = append(lines, fmt.Sprintf(`    %s["%s"]`, id, label))
			if j > 0 {
				lines = append(lines, fmt.Sprintf("    p%d_%d --> %s", i, j-1, id))
			}
			if first[s.Object] == "" {
				first[s.Object] = id
			}
		}
		lines = append(lines, "  end")
		if i > 0 && (strings.HasPrefix(phase.Name, "stage") || strings.Contains(phase.Name, "Sync wave") || slices.Contains([]string{"install", "post-install"}, phase.Name)) {
			lines = append(lines, fmt.Sprintf("  p%d ==> p%d", i-1, i))
		}
	}
	for _, c := range p.Changes {
		if from, to := first[c.For], first[c.Object]; from != "" && to != "" && from != to {
			lines = append(lines, fmt.Sprintf(`  %s -. "%s" .-> %s`, from, mermaidText(c.Field), to))
		}
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// mermaidText writes everything that Mermaid, Markdown or HTML might act on as an entity.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range Plain(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

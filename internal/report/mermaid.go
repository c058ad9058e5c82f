package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Mermaid refuses a diagram with more edges or characters than these.
const (
	maxEdges = 500
	maxText  = 50_000
)

// Mermaid draws the plan: a box for each phase, a solid arrow for what comes
// next, and a dotted one from a field to what was changed for it. A plan that is
// too large for Mermaid gets fewer boxes, until it fits.
func (p Plan) Mermaid(w io.Writer) error {
	text := p.diagram(math.MaxInt)
	for most := maxEdges; most > 1 && (len(text) > maxText || strings.Count(text, "> p") > maxEdges); most /= 2 {
		text = p.diagram(most)
	}
	_, err := io.WriteString(w, text)
	return err
}

// A box is one step, or several.
type box struct {
	engine.Step
	label string
}

// boxes returns no more than so many. It first joins runs of one kind, and then the last ones.
func boxes(steps []engine.Step, most int) []box {
	var all []box
	for len(steps) > 0 {
		s, run := steps[0], 1
		for len(all)+len(steps) > most && run < len(steps) && steps[run].Object.Kind == s.Object.Kind {
			run++
		}
		label := mermaidText(s.Object.String())
		if len(all) == most-1 {
			run = len(steps)
		}
		if run > 1 {
			label += fmt.Sprintf("<br>and %d more", run-1)
		} else if s.Weight != nil {
			label += "<br>weight " + strconv.Itoa(*s.Weight)
		}
		if s.Copy != "" {
			label += ", " + mermaidText(s.Copy) + " copy"
		}
		all, steps = append(all, box{s, label}), steps[run:]
	}
	return all
}

// diagram draws no more than so many phases, boxes in each, and changes.
func (p Plan) diagram(most int) string {
	lines := []string{"flowchart LR"}
	first := map[manifest.ID]string{}
	for i, phase := range p.Phases[:min(len(p.Phases), most)] {
		lines = append(lines, fmt.Sprintf(`  subgraph p%d["%s"]`, i, mermaidText(phase.Name)), "    direction TB")
		for j, b := range boxes(phase.Steps, most) {
			id := fmt.Sprintf("p%d_%d", i, j)
			lines = append(lines, fmt.Sprintf(`    %s["%s"]`, id, b.label))
			if j > 0 {
				lines = append(lines, fmt.Sprintf("    p%d_%d --> %s", i, j-1, id))
			}
			first[b.Object] = cmp.Or(first[b.Object], id)
		}
		lines = append(lines, "  end")
		if i > 0 && (strings.HasPrefix(phase.Name, "stage") || strings.Contains(phase.Name, "Sync wave") || slices.Contains([]string{"install", "post-install"}, phase.Name)) {
			lines = append(lines, fmt.Sprintf("  p%d ==> p%d", i-1, i))
		}
	}
	if more := len(p.Phases) - most; more > 0 {
		lines = append(lines, fmt.Sprintf(`  p%d["and %d more phases"]`, most, more))
	}
	for _, c := range p.Changes {
		if from, to := first[c.For], first[c.Object]; from != "" && to != "" && from != to && most > 0 {
			lines, most = append(lines, fmt.Sprintf(`  %s -. "%s" .-> %s`, from, mermaidText(c.Field), to)), most-1
		}
	}
	return strings.Join(lines, "\n") + "\n"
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

package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// flow returns the text of now in the place of a value between brackets, or of
// a flow collection. It keeps the layout where it can, so that an edit to a
// JSON document changes few of its lines.
func (s *splicer) flow(old, now *yaml.Node, token span) string {
	if s.unchanged(old, now) {
		return s.text[token.from:token.to]
	}
	if old.Kind == now.Kind && len(old.Content) > 0 && len(now.Content) >= len(old.Content) {
		if text, ok := s.flowSlots(old, now, token); ok {
			return text
		}
	}
	return encodeFlow(now)
}

// flowSlots fills the places of old's values with now's, and appends the rest.
func (s *splicer) flowSlots(old, now *yaml.Node, token span) (string, bool) {
	width, from := 2, []int(nil) // nodes per entry; for a sequence, where each item comes from
	if old.Kind == yaml.SequenceNode {
		width, from = 1, origins(old, now)
	}
	var out strings.Builder
	slots := make([]span, len(old.Content))
	done := token.from
	for i := width - 1; i < len(old.Content); i += width {
		var ok bool
		if slots[i], ok = s.token(old.Content[i]); !ok || slots[i].from < done || slots[i].to >= token.to {
			return "", false
		}
		if width == 2 && now.Content[i-1] != old.Content[i-1] {
			return "", false
		}
		done = slots[i].to
	}
	done = token.from
	for i := width - 1; i < len(old.Content); i += width {
		out.WriteString(s.text[done:slots[i].from])
		origin := i
		if from != nil {
			origin = from[i]
		}
		if origin < 0 {
			out.WriteString(encodeFlow(now.Content[i]))
		} else {
			out.WriteString(s.flow(old.Content[origin], now.Content[i], slots[origin]))
		}
		done = slots[i].to
	}
	for entry := range slices.Chunk(now.Content[len(old.Content):], width) {
		out.WriteString(", " + encodeFlow(entry[0]))
		if width == 2 {
			out.WriteString(": " + encodeFlow(entry[1]))
		}
	}
	out.WriteString(s.text[done:token.to])
	return out.String(), true
}

package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// blockMapping patches, removes and appends entries. A draft keeps the key
// nodes of the entries that stay, in their order.
func (s *splicer) blockMapping(old, now *yaml.Node, in span) (string, bool) {
	if len(now.Content) == 0 {
		return "", false
	}
	var out strings.Builder
	column := old.Content[0].Column - 1
	indent := strings.Repeat(" ", column)
	done, rest := in.from, now.Content
	for i := 0; i < len(old.Content); i += 2 {
		key, value := old.Content[i], old.Content[i+1]
		entry := span{s.offset(key), in.to}
		if i+2 < len(old.Content) {
			entry.to = lineStart(s.text, s.offset(old.Content[i+2]))
		}
		if entry.from < done || entry.to < entry.from || key.Column-1 != column {
			return "", false
		}
		entry.to = s.contentEnd(entry, column, value)
		if len(rest) > 0 && rest[0] == key {
			text, ok := s.patch(value, rest[1], entry)
			if !ok {
				text = s.entry(s.keyText(key), rest[1], indent)
			}
			out.WriteString(s.text[done:entry.from])
			out.WriteString(text)
			rest = rest[2:]
		} else if line := lineStart(s.text, entry.from); line >= done && indentAt(s.text, line) == column {
			out.WriteString(s.text[done:line])
		} else {
			return "", false // the line opens an item, and must stay
		}
		done = entry.to
	}
	for ; len(rest) > 0; rest = rest[2:] {
		out.WriteString(indent + s.entry(encodeScalarOrFlow(rest[0]), rest[1], indent))
	}
	out.WriteString(s.text[done:in.to])
	return out.String(), true
}

func (s *splicer) keyText(key *yaml.Node) string {
	if token, ok := s.token(key); ok && !isAlias(key) {
		return s.text[token.from:token.to]
	}
	return encodeScalarOrFlow(key)
}

// entry writes a whole entry, from its key to its last line end.
func (s *splicer) entry(key string, value *yaml.Node, indent string) string {
	var out strings.Builder
	writeEntry(&out, key, value, indent)
	return strings.ReplaceAll(out.String(), "\n", s.eol)
}

// blockSequence patches, moves and appends items. An item's text includes the
// comments and blank lines above it.
func (s *splicer) blockSequence(old, now *yaml.Node, in span) (string, bool) {
	dashes, column, ok := s.dashLines(old, in)
	if !ok || len(now.Content) == 0 {
		return "", false
	}
	bounds := []int{s.contentEnd(span{in.from, dashes[0]}, column, nil)}
	for i, next := range append(dashes[1:], in.to) {
		bounds = append(bounds, s.contentEnd(span{dashes[i], next}, column, old.Content[i]))
	}
	var out strings.Builder
	out.WriteString(s.text[in.from:bounds[0]])
	indent := strings.Repeat(" ", column)
	for i, origin := range origins(old, now) {
		text, ok := "", false
		if origin >= 0 {
			text, ok = s.patch(old.Content[origin], now.Content[i], span{bounds[origin], bounds[origin+1]})
		}
		if !ok {
			var item strings.Builder
			writeBlock(&item, now.Content[i], indent+"  ")
			text = indent + "- " + strings.ReplaceAll(item.String(), "\n", s.eol)
		}
		out.WriteString(text)
	}
	out.WriteString(s.text[bounds[len(bounds)-1]:in.to])
	return out.String(), true
}

// dashLines finds the line that opens each item, and the column of the dashes.
func (s *splicer) dashLines(sequence *yaml.Node, in span) (lines []int, column int, ok bool) {
	floor := in.from
	for i, item := range sequence.Content {
		line := lineStart(s.text, s.offset(item))
		for line > floor && !isMarker(s.text[line+indentAt(s.text, line):], "-") {
			line = lineStart(s.text, line-1)
		}
		if i == 0 {
			column = indentAt(s.text, line)
		}
		if line <= floor || line >= in.to || indentAt(s.text, line) != column {
			return nil, 0, false
		}
		lines, floor = append(lines, line), line
	}
	return lines, column, true
}

// contentEnd shortens a span of whole lines by the blank lines, the comments
// and the end marker that follow the value in it. Comments right of the column
// are the value's: they may be lines of a block scalar.
func (s *splicer) contentEnd(in span, column int, value *yaml.Node) int {
	for value != nil && len(value.Content) > 0 {
		value = value.Content[len(value.Content)-1]
	}
	keepsBlankLines := value != nil && value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 &&
		(value.Value == "\n" || strings.HasSuffix(value.Value, "\n\n"))
	end := in.to
	for at := in.to; at > in.from; {
		if at = lineStart(s.text, at-1); at <= in.from {
			break
		}
		line, indent := s.text[at:], indentAt(s.text, at)
		switch {
		case blankAt(line, skipBlanks(line, indent)):
			if !keepsBlankLines {
				end = at
			}
		case indent <= column && isTrivia(line), isMarker(line, "..."):
			end = at
		default:
			return end
		}
	}
	return end
}

package manifest

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A splicer changes a document's text to say what a draft says. It works from
// the positions of nodes and can be wrong about unusual text, so its result is
// always verified.
type splicer struct {
	text  string
	eol   string
	lines []int // the offset of each line
	// expandAliases writes out every alias, for when an edit changes or removes an anchor.
	expandAliases bool
	last          struct{ line, column, offset int } // spares rescanning a long line of JSON
}

// A span is a range of offsets in the text.
type span struct{ from, to int }

func splice(doc *document, want *yaml.Node, expandAliases bool) (string, bool) {
	if hasRareLineBreak(doc.text) {
		return "", false
	}
	s := splicer{text: doc.text, eol: lineEnd(doc.text), expandAliases: expandAliases}
	for at := 0; at < len(s.text); at = nextLine(s.text, at) {
		s.lines = append(s.lines, at)
	}
	return s.patch(doc.root, want, span{0, len(s.text)})
}

// patch returns the text of a span that holds old, changed to hold now. It
// reports false if the caller has to write the value anew.
func (s *splicer) patch(old, now *yaml.Node, in span) (string, bool) {
	switch {
	case s.unchanged(old, now):
		return s.text[in.from:in.to], true
	case isBlock(old, yaml.MappingNode) && now.Kind == yaml.MappingNode:
		return s.blockMapping(old, now, in)
	case isBlock(old, yaml.SequenceNode) && now.Kind == yaml.SequenceNode:
		return s.blockSequence(old, now, in)
	}
	token, ok := s.token(old)
	if !ok || token.from < in.from || token.to > in.to || !fitsLine(resolve(now)) {
		return "", false
	}
	text := encodeScalarOrFlow(now)
	if len(old.Content) > 0 {
		text = s.flow(old, now, token)
	}
	return s.text[in.from:token.from] + text + s.text[token.to:in.to], true
}

func (s *splicer) unchanged(old, now *yaml.Node) bool {
	return old == now && (!s.expandAliases || !contains(old, isAlias))
}

// offset returns where a node starts. Columns count characters.
func (s *splicer) offset(n *yaml.Node) int {
	if n.Line > len(s.lines) {
		return len(s.text)
	}
	at := &s.last
	if at.line != n.Line {
		at.line, at.column, at.offset = n.Line, 1, s.lines[n.Line-1]
	}
	for ; at.column < n.Column; at.column++ {
		_, size := utf8.DecodeRuneInString(s.text[at.offset:])
		at.offset += size
	}
	for ; at.column > n.Column; at.column-- {
		_, size := utf8.DecodeLastRuneInString(s.text[:at.offset])
		at.offset -= size
	}
	return at.offset
}

// token returns the span of an alias, a flow collection or a scalar whose end is evident.
func (s *splicer) token(n *yaml.Node) (span, bool) {
	from := s.offset(n)
	switch rest := s.text[from:]; {
	case rest == "" || n.Anchor != "" || n.Style&yaml.TaggedStyle != 0:
		return span{}, false
	case isAlias(n):
		return span{from, from + 1 + len(n.Value)}, strings.HasPrefix(rest, "*"+n.Value)
	case n.Style&yaml.FlowStyle != 0:
		to, _ := flowEnd(s.text, from)
		return span{from, to}, rest[0] == '{' || rest[0] == '['
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		to, ok := quotedEnd(s.text, from)
		return span{from, to}, ok
	default:
		return span{from, from + len(n.Value)}, n.Style == 0 && n.Value != "" && strings.HasPrefix(rest, n.Value)
	}
}

// origins maps each item of the sequence now to the index of the item of old
// that it was drafted from, or to -1.
func origins(old, now *yaml.Node) []int {
	at := make(map[[2]int]int, len(old.Content))
	for i, item := range old.Content {
		at[[2]int{item.Line, item.Column}] = i + 1
	}
	indexes := make([]int, len(now.Content))
	for i, item := range now.Content {
		indexes[i] = at[[2]int{item.Line, item.Column}] - 1
	}
	return indexes
}

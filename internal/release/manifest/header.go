package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// bodyKeys names, by kind, the top-level keys that hold most of a release's
// bytes and nothing that bears on order.
var bodyKeys = map[string][]string{
	"CustomResourceDefinition": {"spec"},
	"ConfigMap":                {"data", "binaryData"},
	"Secret":                   {"data", "stringData"},
}

// bodyTag marks a scalar that stands in for a skipped body. Its value is the
// text of the whole entry, key included. No parsed tag can hold a space.
const bodyTag = "skipped body"

// A body is a top-level entry that was cut from the text before parsing.
type body struct {
	text  string
	line  int // of its key, in the shortened text
	lines int // how many were cut
}

// parseHeader parses a document without its bodies. It returns nil where the
// layout leaves any doubt that the result would agree with a full parse.
func parseHeader(text string) *yaml.Node {
	kind := kindInText(text)
	if bodyKeys[kind] == nil || hasRareLineBreak(text) {
		return nil
	}
	header, bodies := cutBodies(text, bodyKeys[kind])
	if len(bodies) == 0 {
		return nil
	}
	root, err := parseWhole(header)
	if err != nil || !isBlock(root, yaml.MappingNode) || root.Column != 1 || (Value{root}).Get("kind").Text() != kind {
		return nil
	}
	if contains(root, func(n *yaml.Node) bool { return n.Anchor != "" }) {
		return nil
	}
	found := 0
	for i := 0; i < len(root.Content) && found < len(bodies); i += 2 {
		key, value := root.Content[i], root.Content[i+1]
		if key.Line == bodies[found].line && key.Column == 1 && value.Kind == yaml.ScalarNode && value.Value == "" {
			value.Tag, value.Value = bodyTag, bodies[found].text
			found++
		}
	}
	if found < len(bodies) {
		return nil
	}
	restoreLines(root, bodies)
	return root
}

// kindInText guesses the kind from the first line that looks like it.
func kindInText(text string) string {
	rest, ok := strings.CutPrefix(text, "kind:")
	if !ok {
		_, rest, _ = strings.Cut(text, "\nkind:")
	}
	kind, _, _ := strings.Cut(rest[:nextLine(rest, 0)], " #")
	return strings.Trim(kind, `'"`+whitespace)
}

// hasRareLineBreak reports whether YAML sees more lines in text than LFs.
func hasRareLineBreak(text string) bool {
	return strings.Contains(text, "\u0085") || strings.Contains(text, "\u2028") || strings.Contains(text, "\u2029") ||
		strings.Contains(text, "\r") && strings.Count(text, "\r") != strings.Count(text, "\r\n")
}

// cutBodies returns text without what is indented under the keys.
func cutBodies(text string, keys []string) (string, []body) {
	var header strings.Builder
	var bodies []body
	for at, line := 0, 1; at < len(text); line++ {
		next := nextLine(text, at)
		header.WriteString(text[at:next])
		if key, rest, _ := strings.Cut(text[at:next], ":"); slices.Contains(keys, key) && blankAt(rest, 0) && isTrivia(rest) {
			end, ok := blockEnd(text, next)
			if !ok {
				return "", nil
			}
			bodies = append(bodies, body{text[at:end], line, strings.Count(text[next:end], "\n")})
			next = end
		}
		at = next
	}
	return header.String(), bodies
}

// restoreLines gives nodes the lines that they have in the uncut text.
func restoreLines(n *yaml.Node, bodies []body) {
	for _, b := range slices.Backward(bodies) {
		if n.Line > b.line {
			n.Line += b.lines
		}
	}
	for _, child := range n.Content {
		restoreLines(child, bodies)
	}
}

// parseBody parses a skipped body after all. One that is invalid stays as it is.
func parseBody(n *yaml.Node) *yaml.Node {
	if n.Tag != bodyTag {
		return n
	}
	entry, err := parseWhole(n.Value)
	if err != nil || len(entry.Content) != 2 {
		return n
	}
	return entry.Content[1]
}

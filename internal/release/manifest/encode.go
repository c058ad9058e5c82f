package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file writes the parts of a draft that have no text yet. Aliases are
// written out, since their anchors may not be there, and every scalar takes one
// line, so that the result can be indented at will.

// encodeBlock writes a tree as lines that end in LF.
func encodeBlock(n *yaml.Node) string {
	var out strings.Builder
	writeBlock(&out, n, "")
	return out.String()
}

// writeBlock writes a value whose first line is indented already.
func writeBlock(out *strings.Builder, n *yaml.Node, indent string) {
	n = parseBody(resolve(n))
	switch {
	case fitsLine(n):
		out.WriteString(encodeScalarOrFlow(n) + "\n")
	case n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			if i > 0 {
				out.WriteString(indent)
			}
			out.WriteString("- ")
			writeBlock(out, item, indent+"  ")
		}
	default:
		for i, content := 0, merged(n); i < len(content); i += 2 {
			if i > 0 {
				out.WriteString(indent)
			}
			writeEntry(out, encodeScalarOrFlow(content[i]), content[i+1], indent)
		}
	}
}

func writeEntry(out *strings.Builder, key string, value *yaml.Node, indent string) {
	out.WriteString(key)
	if value = parseBody(resolve(value)); fitsLine(value) {
		out.WriteString(": ")
	} else {
		indent += "  "
		out.WriteString(":\n" + indent)
	}
	writeBlock(out, value, indent)
}

func fitsLine(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 || len(merged(n)) == 0 }

// encodeScalarOrFlow writes a value for one line of a block collection.
func encodeScalarOrFlow(n *yaml.Node) string {
	if n = resolve(n); n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value != "" && !strings.Contains(n.Value, "\n") {
		return n.Value
	}
	return encodeFlow(n)
}

// encodeFlow writes a value for use between brackets. With strings quoted,
// what is added to a JSON document is JSON.
func encodeFlow(n *yaml.Node) string {
	n = parseBody(resolve(n))
	var parts []string
	switch {
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, encodeFlow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Kind == yaml.MappingNode:
		for entry := range slices.Chunk(merged(n), 2) {
			parts = append(parts, encodeFlow(entry[0])+": "+encodeFlow(entry[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case isNull(n):
		return "null"
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != stringTag:
		return n.Tag + " " + strconv.Quote(n.Value)
	case Value{n}.IsString():
		return strconv.Quote(n.Value) // Go's escapes are a subset of YAML's
	default:
		return n.Value
	}
}

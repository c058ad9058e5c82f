package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// Trees are never changed. An edit copies the nodes on its path and shares the
// rest, so no write can reach a node that an alias shares, and a pointer
// comparison finds what an edit left alone. A copied node keeps its position,
// which ties it to its text.

// The tags that the parser gives.
const (
	nullTag     = "!!null"
	stringTag   = "!!str"
	sequenceTag = "!!seq"
	mappingTag  = "!!map"
	mergeTag    = "!!merge"
)

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.Tag == nullTag
}

func isBlock(n *yaml.Node, kind yaml.Kind) bool { return n.Kind == kind && n.Style&yaml.FlowStyle == 0 }

func isMergeKey(n *yaml.Node) bool { return n.Value == "<<" && n.Tag == mergeTag }

func isAlias(n *yaml.Node) bool { return n.Kind == yaml.AliasNode }

// contains reports whether a node of the tree matches. It does not follow aliases.
func contains(n *yaml.Node, match func(*yaml.Node) bool) bool {
	if match(n) {
		return true
	}
	for _, c := range n.Content {
		if contains(c, match) {
			return true
		}
	}
	return false
}

// child takes one step of a path. It returns nil if there is nothing there.
func child(n *yaml.Node, step string) *yaml.Node {
	if n = resolve(n); n == nil {
		return nil
	}
	if n.Kind == yaml.SequenceNode {
		if i, ok := index(step); ok && i < len(n.Content) {
			return n.Content[i]
		}
		return nil
	}
	for i := len(n.Content) - 2; i >= 0; i -= 2 {
		if key := n.Content[i]; isMergeKey(key) {
			for _, source := range mergeSources(n.Content[i+1]) {
				if found := child(source, step); found != nil {
					return found
				}
			}
		} else if resolve(key).Value == step {
			return n.Content[i+1]
		}
	}
	return nil
}

// mergeSources returns the mappings of a "<<" entry, the strongest first.
func mergeSources(n *yaml.Node) []*yaml.Node {
	if n = resolve(n); n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

// merged returns a node's content with any "<<" carried out. As in Helm's
// decoder, a merge overrides the keys before it and yields to those after it.
func merged(n *yaml.Node) []*yaml.Node {
	if n.Kind != yaml.MappingNode || !slices.ContainsFunc(n.Content, isMergeKey) {
		return n.Content
	}
	var content []*yaml.Node
	place := map[string]int{}
	var add func(*yaml.Node)
	add = func(mapping *yaml.Node) {
		if mapping.Kind != yaml.MappingNode {
			return
		}
		for entry := range slices.Chunk(mapping.Content, 2) {
			if isMergeKey(entry[0]) {
				for _, source := range slices.Backward(mergeSources(entry[1])) {
					add(resolve(source))
				}
			} else if i, seen := place[resolve(entry[0]).Value]; seen {
				content[i+1] = entry[1]
			} else {
				place[resolve(entry[0]).Value] = len(content)
				content = append(content, entry...)
			}
		}
	}
	add(n)
	return content
}

// draft returns a copy of a collection that is the caller's to change.
func draft(n *yaml.Node) *yaml.Node {
	d := *resolve(n)
	d.Line, d.Column = n.Line, n.Column
	if d.Content = slices.Clone(merged(&d)); len(d.Content) == 0 {
		d.Style &^= yaml.FlowStyle
	}
	return &d
}

// withEntry returns the mapping with the key set, or removed if value is nil.
func withEntry(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	d := draft(mapping)
	for i := len(d.Content) - 2; i >= 0; i -= 2 {
		if resolve(d.Content[i]).Value != key {
			continue
		}
		if value != nil {
			d.Content[i+1] = value
			return d
		}
		d.Content = slices.Delete(d.Content, i, i+2)
	}
	if value != nil {
		d.Content = append(d.Content, Text(key).node, value)
	}
	return d
}

// with returns the tree with value at the path, making mappings on the way. It
// returns nil if the path runs into a value of another type.
func with(n *yaml.Node, path Path, value *yaml.Node) *yaml.Node {
	if isNull(resolve(n)) {
		n = Map().node
	}
	if len(path) > 1 {
		if value = with(child(n, path[0]), path[1:], value); value == nil {
			return nil
		}
	}
	if resolve(n).Kind == yaml.MappingNode {
		return withEntry(n, path[0], value)
	}
	i, ok := index(path[0])
	if !ok || i >= len(resolve(n).Content) || value == nil {
		return nil
	}
	d := draft(n)
	d.Content[i] = value
	return d
}

// equal reports whether two trees decode to the same value.
func equal(a, b *yaml.Node) bool {
	a, b = resolve(a), resolve(b)
	if a.Tag == bodyTag || b.Tag == bodyTag {
		if a.Tag == b.Tag && a.Value == b.Value {
			return true
		}
		a, b = parseBody(a), parseBody(b)
	}
	if a.Kind != b.Kind {
		return false
	}
	if a.Kind == yaml.ScalarNode {
		return isNull(a) && isNull(b) || a.Value == b.Value && (Value{a}).IsString() == (Value{b}).IsString()
	}
	return slices.EqualFunc(merged(a), merged(b), equal)
}

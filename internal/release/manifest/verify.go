package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// says reports whether text is one document that equals the tree.
func says(text string, want *yaml.Node) bool {
	got, err := parse(text)
	return err == nil && documentEnd(text) == len(text) && equal(got, want)
}

// becomes reports whether an edit of the document's text says what the draft does.
//
// Most edits are to metadata, above a long spec. Top-level entries at the end
// that have kept their text and their nodes need no second parse: if what comes
// before is a whole block mapping, they go on from it as they did before.
func (d *document) becomes(text string, want *yaml.Node) bool {
	old, now := d.root.Content, want.Content
	for isBlock(d.root, yaml.MappingNode) && len(old) > 2 && len(now) > 2 {
		key, value := old[len(old)-2], old[len(old)-1]
		if key != now[len(now)-2] || value != now[len(now)-1] || key.Column != 1 || key.Kind != yaml.ScalarNode || isMergeKey(key) || contains(value, isAlias) {
			break
		}
		old, now = old[:len(old)-2], now[:len(now)-2]
	}
	if len(old) == len(d.root.Content) {
		return says(text, want)
	}
	kept := 0
	for range d.root.Content[len(old)].Line - 1 {
		kept = nextLine(d.text, kept)
	}
	edited, ok := strings.CutSuffix(text, d.text[kept:])
	got, err := parse(edited)
	return ok && err == nil && strings.HasSuffix(edited, "\n") && documentEnd(text) == len(text) &&
		isBlock(got, yaml.MappingNode) && got.Column == 1 && equal(got, &yaml.Node{Kind: yaml.MappingNode, Content: now}) ||
		says(text, want)
}

package manifest

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxInput   = 256 << 20
	maxObjects = 120_000
	maxDepth   = 1000
	// maxExpansion is what aliases may add to a stream beyond its own size,
	// counted in nodes. Helm's parser gives up earlier.
	maxExpansion = 4_000_000
	bytesPerNode = 16
	// A parsed value takes about 200 bytes, however short its text. Beyond freeValues, the input must have bytesPerValue for each.
	freeValues    = 1_000_000
	bytesPerValue = 8
)

var (
	errTooLarge = errors.New("the input is over the limit of 256 MiB")
	errTooMany  = errors.New("the input is over the limit of 120,000 objects")
	errTooDense = errors.New("the YAML is too dense: the limit is 1,000,000 values, and one more for each 8 bytes")
	errTooDeep  = errors.New("nesting is over the limit of 1,000 levels")
	errAliases  = errors.New("runaway aliases: they expand past the limit of 4,000,000 nodes")
)

// limits refuses trees that would exhaust whoever follows their aliases. What
// it admits is finite, so the rest of the package may recurse freely.
type limits struct {
	budget   int
	values   int // that may still be parsed
	anchored map[*yaml.Node]treeSize
}

// A treeSize is the size of a tree with its aliases expanded.
type treeSize struct{ nodes, depth int }

func newLimits(inputSize int) *limits {
	return &limits{budget: maxExpansion + inputSize/bytesPerNode, values: freeValues, anchored: map[*yaml.Node]treeSize{}}
}

// CheckDensity refuses, before it is parsed, a document whose tree may not fit in memory.
func CheckDensity(text string) error {
	if len(text) <= freeValues/2 {
		return nil
	}
	values := strings.Count(text, "- ") + strings.Count(text, "-\n") + strings.Count(text, "-\r") + strings.Count(text, "-\t")
	for mark, each := range map[string]int{",": 1, "[": 1, ":": 2, "{": 1, "?": 2} {
		values += each * strings.Count(text, mark)
	}
	if values > freeValues+len(text)/bytesPerValue {
		return errTooDense
	}
	return nil
}

// admit takes the tree of a document of some size.
func (l *limits) admit(root *yaml.Node, size int) error {
	clear(l.anchored)
	l.values += size / bytesPerValue
	if _, err := l.measure(root); err != nil || l.values >= 0 {
		return err
	}
	return errTooDense
}

func (l *limits) measure(n *yaml.Node) (treeSize, error) {
	if l.values--; n.Kind == yaml.AliasNode {
		size, complete := l.anchored[n.Alias] // not yet, if the alias is inside its own anchor
		if l.budget -= size.nodes; !complete || l.budget < 0 {
			return size, errAliases
		}
		return size, nil
	}
	size := treeSize{nodes: 1 + len(n.Value)/bytesPerNode}
	for _, child := range n.Content {
		part, err := l.measure(child)
		if err != nil {
			return size, err
		}
		size = treeSize{size.nodes + part.nodes, max(size.depth, part.depth+1)}
	}
	if size.depth > maxDepth {
		return size, errTooDeep
	}
	if n.Anchor != "" {
		l.anchored[n] = size
	}
	return size, nil
}

package manifest

import (
	"errors"

	"go.yaml.in/yaml/v3"
)

const (
	maxInput = 256 << 20
	maxDepth = 1000
	// maxExpansion is what aliases may add to a stream beyond its own size,
	// counted in nodes. Helm's parser gives up earlier.
	maxExpansion = 4_000_000
	bytesPerNode = 16
)

var (
	errTooLarge = errors.New("the input is over the limit of 256 MiB")
	errTooDeep  = errors.New("nesting is over the limit of 1,000 levels")
	errAliases  = errors.New("runaway aliases: they expand past the limit of 4,000,000 nodes")
)

// limits refuses trees that would exhaust whoever follows their aliases. What
// it admits is finite, so the rest of the package may recurse freely.
type limits struct {
	budget   int
	anchored map[*yaml.Node]treeSize
}

// A treeSize is the size of a tree with its aliases expanded.
type treeSize struct{ nodes, depth int }

func newLimits(inputSize int) *limits {
	return &limits{budget: maxExpansion + inputSize/bytesPerNode, anchored: map[*yaml.Node]treeSize{}}
}

func (l *limits) admit(root *yaml.Node) error {
	clear(l.anchored)
	_, err := l.measure(root)
	return err
}

func (l *limits) measure(n *yaml.Node) (treeSize, error) {
	if n.Kind == yaml.AliasNode {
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

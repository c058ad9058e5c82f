package graph

import "slices"

// everywhere is the namespace under which all namespaces are listed together.
// It is no valid name.
const everywhere = "*"

// An index finds objects by key, where an unknown namespace on either side
// matches any.
type index map[Key][]*Node

func (x index) add(k Key, n *Node) {
	x[k] = append(x[k], n)
	if k.Namespace != everywhere {
		k.Namespace = everywhere
		x[k] = append(x[k], n)
	}
}

func (x index) find(k Key) []*Node {
	if k.Namespace == "" {
		return x[Key{k.Type, everywhere, k.Name}]
	}
	if unknown := x[Key{k.Type, "", k.Name}]; len(unknown) > 0 {
		return slices.Concat(x[k], unknown)
	}
	return x[k]
}

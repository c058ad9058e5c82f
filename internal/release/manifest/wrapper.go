package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// wrappers tells where a kind, by group and kind, keeps the objects that it carries.
var wrappers = map[[2]string]Path{
	{"work.open-cluster-management.io", "ManifestWork"}:           {"spec", "workload", "manifests"},
	{"work.open-cluster-management.io", "ManifestWorkReplicaSet"}: {"spec", "manifestWorkTemplate", "workload", "manifests"},
	{"addon.open-cluster-management.io", "AddOnTemplate"}:         {"spec", "agentSpec", "workload", "manifests"},
	{"hive.openshift.io", "SyncSet"}:                              {"spec", "resources"},
	{"hive.openshift.io", "SelectorSyncSet"}:                      {"spec", "resources"},
	{"template.openshift.io", "Template"}:                         {"objects"},
	{"", "Template"}:                                              {"objects"},
}

// NewList makes a List of the items.
func NewList(name, source string, items []*Object) *Object {
	list := New(Map().
		With("apiVersion", Text("v1")).
		With("kind", Text("List")).
		With("metadata", Map().With("name", Text(name))).
		With("items", List()), source)
	list.Items = items
	return list
}

// IsList reports whether the object is a List, or a typed one such as RoleList.
// Its items are installed as if they stood in its place.
func (o *Object) IsList() bool { return len(o.itemsAt) == 1 && o.itemsAt[0] == "items" }

func (o *Object) findItems(linesBefore int) {
	path := wrappers[[2]string{o.Group, o.Kind}]
	if path == nil && strings.HasSuffix(o.Kind, "List") {
		path = Path{"items"}
	}
	list := o.Get(path...).node
	if path == nil || list == nil || list.Kind != yaml.SequenceNode {
		return
	}
	o.itemsAt = path
	for _, n := range list.Content {
		o.Items = append(o.Items, newObject(n, o.Source, linesBefore))
	}
}

// ItemsShareAnchors reports whether one item has an alias to another, so that
// they cannot be reordered as they are written.
func (o *Object) ItemsShareAnchors() bool {
	if len(o.Items) == 0 {
		return false
	}
	owner := map[*yaml.Node]int{}
	for i, item := range o.Get(o.itemsAt...).node.Content {
		shares := contains(item, func(n *yaml.Node) bool {
			if n.Anchor != "" {
				owner[n] = i
			}
			other, inItems := owner[n.Alias]
			return inItems && other != i
		})
		if shares {
			return true
		}
	}
	return false
}

// tree returns the draft with the drafts of the items in it.
func (o *Object) tree() (*yaml.Node, error) {
	if o.err != nil || o.itemsAt == nil {
		return o.confineFilename(), o.err
	}
	items := make([]*yaml.Node, len(o.Items))
	for i, item := range o.Items {
		var err error
		if items[i], err = item.tree(); err != nil {
			return nil, err
		}
	}
	old := o.Get(o.itemsAt...).node
	if slices.Equal(items, old.Content) {
		return o.node, nil
	}
	list := draft(old)
	list.Content = items
	return with(o.node, o.itemsAt, list), nil
}

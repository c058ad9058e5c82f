// Package graph finds which objects of a release refer to which, and through
// which field, and sorts them so that each comes before its users.
//
// References lead to referents, not straight to objects. A referent stands for a
// name, or for a set that many share: the bindings of a group, the roles that a
// selector matches. So the graph stays linear in size where every one of many
// pods depends on every one of many bindings.
package graph

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Options are what the manifests do not say.
type Options struct {
	Namespace     string        // of objects that state none; "" if unknown
	PodSpecs      []PodSpec     // beyond the built-in ones
	SecretMakers  []SecretMaker // likewise
	AccountsFirst bool          // accounts before roles and bindings, not after
	// Timing tells objects of one name apart: those with the same text are
	// created at the same moments. If it is nil, all are.
	Timing func(*manifest.Object) string
}

// A Key identifies an object. An empty namespace on a namespaced type is
// unknown, and matches any.
type Key struct {
	Type
	Namespace, Name string
}

func (k Key) String() string { return k.Kind + "/" + k.Name }

// A Node is an object of the release.
type Node struct {
	*manifest.Object
	Key   Key
	Index int              // in [Graph.Nodes]
	List  *manifest.Object // the top-level List that holds the object, or nil
	Refs  []Ref
	Pods  []Pod
}

// Is reports whether the object is of the type.
func (n *Node) Is(t Type) bool { return n.Key.Type == t }

// Class returns the class of the object's type.
func (n *Node) Class() Class { return n.Key.Class() }

// A Relation says what a reference means.
type Relation int

// The relations.
const (
	Uses       Relation = iota // a pod, or something it uses, names the referent
	Requires                   // the object cannot be created before the referent
	Grants                     // the referent is a binding that covers an account
	Aggregates                 // the referent's rules become part of a ClusterRole
	Makes                      // a controller makes a Secret from the referent
	Follows                    // config.kubernetes.io/depends-on
)

// A Ref is an edge of the graph.
type Ref struct {
	Relation Relation
	From     *Node         // the object that holds the field; nil on the way to a shared set
	Field    manifest.Path // the cause
	To       *Referent
	Optional bool // the pod starts without it
}

// Blocks reports whether a pod cannot start without the referent. It can without
// rights, and without a pull Secret if the image is public.
func (r Ref) Blocks() bool {
	return !r.Optional && (r.Relation == Makes || r.Relation == Uses && !r.ToPullSecret())
}

// ToPullSecret reports whether it names a Secret that only the kubelet reads, to pull an image.
func (r Ref) ToPullSecret() bool { return slices.Contains(r.Field, "imagePullSecrets") }

// Maker returns the object from which a controller makes the referent, or nil.
func (t *Referent) Maker() *Node {
	for _, ref := range t.Refs {
		if ref.Relation == Makes {
			return ref.From
		}
	}
	return nil
}

// LeadsTo reports whether it names an object, or the Secret that is made from that.
func (r Ref) LeadsTo(n *Node) bool {
	return slices.Contains(r.To.Nodes, n) || slices.ContainsFunc(r.To.Refs, func(maker Ref) bool { return maker.From == n })
}

// A Referent is what a reference leads to.
type Referent struct {
	Key   Key     // zero for a shared set
	Nodes []*Node // the objects of that name: none, one, or an ordinary one and its hooks
	Refs  []Ref   // what comes with it, such as an account's bindings
	id    int
}

// A Graph is the references within one release.
type Graph struct {
	Options
	Documents []*manifest.Object // what it was built from
	Nodes     []*Node            // in input order, with each List replaced by its items

	owners      []int // for each node, its index in Documents
	named       index
	referents   map[Key]*Referent
	all         []*Referent
	grants      map[Subject]*Referent
	selected    map[string]*Referent
	pulls       map[*Referent]*Referent
	makers      index // by the Secret that each makes
	makerFields map[*Node]manifest.Path
	byPodLabel  map[label][]*Node
	backends    map[*Node][]*Node
	configs     map[*Node]config
	labelled    map[label][]*Node
}

// New builds the graph of the objects. It does not follow later edits.
func New(objects []*manifest.Object, options Options) *Graph {
	g := &Graph{
		Options: options, Documents: objects,
		named: index{}, makers: index{}, makerFields: map[*Node]manifest.Path{},
		referents: map[Key]*Referent{}, grants: map[Subject]*Referent{},
		selected: map[string]*Referent{}, pulls: map[*Referent]*Referent{}, configs: map[*Node]config{},
	}
	for i, o := range objects {
		g.add(o, i)
	}
	g.indexMakers()
	for _, n := range g.Nodes {
		g.indexSubjects(n)
	}
	for _, n := range g.Nodes {
		g.linkObject(n)
		g.linkPods(n)
	}
	g.linkDefinitions()
	return g
}

func (g *Graph) add(o *manifest.Object, document int) {
	if o.IsList() {
		for _, item := range o.Items {
			g.add(item, document)
		}
		return
	}
	namespace := o.Namespace
	if namespace == "" {
		namespace = g.Namespace
	}
	n := &Node{Object: o, Key: key(Type{o.Group, o.Kind}, namespace, o.Name), Index: len(g.Nodes)}
	if top := g.Documents[document]; top != o {
		n.List = top
	}
	g.Nodes, g.owners = append(g.Nodes, n), append(g.owners, document)
	if o.Name != "" && !g.repeats(n) {
		g.named.add(n.Key, n)
	}
}

// repeats reports whether two objects of n's name are already created when n is.
// Two show that the name is not unique; more would only make every reference to it slow.
func (g *Graph) repeats(n *Node) bool {
	const enough = 2
	if len(g.named[n.Key]) < enough {
		return false
	}
	alike := 0
	for _, m := range g.named[n.Key] {
		if m.List == n.List && (g.Timing == nil || g.Timing(m.Object) == g.Timing(n.Object)) {
			alike++
		}
	}
	return alike >= enough
}

func key(t Type, namespace, name string) Key {
	if types[t].clusterWide {
		namespace = ""
	}
	return Key{t, namespace, name}
}

// Find returns the objects that a key may stand for.
func (g *Graph) Find(k Key) []*Node { return g.named.find(k) }

// Twins returns the objects that may have the name of n in the cluster, n included.
func (g *Graph) Twins(n *Node) []*Node { return g.Find(n.Key) }

func (g *Graph) referent(k Key) *Referent {
	t := g.referents[k]
	if t == nil {
		t = g.newReferent()
		t.Key, t.Nodes, g.referents[k] = k, g.Find(k), t
		switch {
		case k.Type == ServiceAccount:
			t.Refs = g.grantsOf(k)
		case k.Type == ClusterRole:
			t.Refs = g.builtInParts(k.Name)
		case k.Type == Secret && len(t.Nodes) == 0:
			t.Refs = g.makersOf(k)
		}
	}
	return t
}

func (g *Graph) newReferent() *Referent {
	t := &Referent{id: len(g.all)}
	g.all = append(g.all, t)
	return t
}

// Wrapped returns the wrappers other than List among the objects, however
// deep. What each holds is a release of its own.
func Wrapped(objects []*manifest.Object) []*manifest.Object {
	var found []*manifest.Object
	for _, o := range objects {
		if len(o.Items) > 0 && !o.IsList() {
			found = append(found, o)
		}
		found = append(found, Wrapped(o.Items)...)
	}
	return found
}

// Elsewhere returns the options for what a wrapper holds, which is not
// installed in the release's namespace.
func (o Options) Elsewhere() Options {
	o.Namespace = ""
	return o
}

// ClaimTemplates returns the names of a StatefulSet's.
func (n *Node) ClaimTemplates() []string {
	var names []string
	for _, template := range n.Get("spec", "volumeClaimTemplates").Items() {
		names = append(names, template.Get("metadata", "name").Text())
	}
	return names
}

package timeline

import "github.com/hookorder/hookorder/internal/release/graph"

// A Need is something of the release that a pod needs in a phase. An object
// with no pod needs only its Namespace and its CRD.
//
// What a pod names itself is a need of each pod that names it. What comes with
// that, such as an account's roles, is a need of the earliest only: if it is in
// time for that one, it is for all.
type Need struct {
	Pod   *graph.Node
	Phase Phase
	Ref   graph.Ref // the last step from the pod to it
	// Node is the object that meets the need or, if Late, the one that would.
	Node *graph.Node
	Late bool
}

// Causes returns the objects of the needs, each once, and the first reference to each.
func Causes(needs []Need) ([]*graph.Node, map[*graph.Node]graph.Ref) {
	var nodes []*graph.Node
	refs := map[*graph.Node]graph.Ref{}
	for _, need := range needs {
		if _, seen := refs[need.Node]; !seen {
			nodes, refs[need.Node] = append(nodes, need.Node), need.Ref
		}
	}
	return nodes, refs
}

// A resolver tells what a pod finds at the end of a reference: the objects of
// that name which count, and whether they are late. account is the pod's, if
// the way led through it and it is there in time. If the pod is not meant to
// have what the reference leads to, needed is false.
type resolver func(pod *graph.Node, ref graph.Ref, account *graph.Referent) (nodes []*graph.Node, late, needed bool)

// A walk follows the references of one phase's pods, each shared one only once.
type walk struct {
	resolve  resolver
	phase    Phase
	pod      *graph.Node
	lastUser map[*graph.Referent]*graph.Node
	needs    []Need
}

// walkNeeds lists the needs of a phase's steps.
func walkNeeds(phase Phase, steps []*graph.Node, include func(*graph.Node) bool, resolve resolver) []Need {
	w := walk{resolve: resolve, phase: phase, lastUser: map[*graph.Referent]*graph.Node{}}
	for _, w.pod = range steps {
		if include != nil && !include(w.pod) {
			continue
		}
		for _, ref := range w.pod.Refs {
			if len(w.pod.Pods) == 0 && ref.To.Key.Class() != graph.Foundations {
				continue
			}
			if user := w.lastUser[ref.To]; user == nil {
				w.follow(ref, nil)
			} else if user != w.pod {
				w.note(ref, nil)
			}
		}
	}
	return w.needs
}

// note adds the needs at the end of one reference.
func (w *walk) note(ref graph.Ref, account *graph.Referent) (nodes []*graph.Node, late, needed bool) {
	if ref.Relation == graph.Follows {
		return nil, false, false
	}
	if nodes, late, needed = w.resolve(w.pod, ref, account); !needed {
		return nil, false, false
	}
	w.lastUser[ref.To] = w.pod
	for _, n := range nodes {
		w.needs = append(w.needs, Need{w.pod, w.phase, ref, n, late})
	}
	return nodes, late, true
}

// follow notes a reference and all that lies behind it, unless a pod has been there.
func (w *walk) follow(ref graph.Ref, account *graph.Referent) {
	if w.lastUser[ref.To] != nil {
		return
	}
	nodes, late, needed := w.note(ref, account)
	if !needed {
		return
	}
	if ref.To.Key.Type == graph.ServiceAccount && !late {
		account = ref.To
	}
	for _, n := range nodes {
		for _, next := range n.Refs {
			w.follow(next, account)
		}
	}
	for _, next := range ref.To.Refs {
		w.follow(next, account)
	}
}

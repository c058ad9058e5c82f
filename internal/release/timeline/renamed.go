package timeline

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A renamed copy of a role or binding is called NAME-hook-HASH, with at most so much of the original's name.
const (
	copyInfix  = "-hook-"
	copyPrefix = 49
)

// CopyName returns the name of a renamed copy. The hash is without its dash.
func CopyName(original *graph.Node, hash string) string {
	return shortened(original.Name) + copyInfix + hash
}

func shortened(name string) string { return strings.Trim(name[:min(len(name), copyPrefix)], "-.") }

// RenamedCopies returns the hooks that have been made from a binding, and that serve the account of a pod.
func (t *Helm) RenamedCopies(binding, pod *graph.Node) []*graph.Node {
	if t.copies == nil {
		t.copies = map[graph.Key][]*graph.Node{}
		for _, n := range t.Nodes {
			if at := strings.LastIndex(n.Name, copyInfix); at > 0 && n.Class() == graph.Bindings && !t.Ordinary(n) {
				original := graph.Key{Type: n.Key.Type, Namespace: n.Key.Namespace, Name: n.Name[:at]}
				t.copies[original] = append(t.copies[original], n)
			}
		}
	}
	if len(pod.Pods) == 0 {
		return nil
	}
	isAccount := func(subject manifest.Value) bool {
		return subject.Get("name").Text() == pod.Pods[0].Account.To.Key.Name
	}
	original := binding.Key
	original.Name = shortened(original.Name)
	return slices.DeleteFunc(slices.Clone(t.copies[original]), func(n *graph.Node) bool {
		// The post-renderer keeps the subjects. A patched chart names its copy of the account.
		subjects := n.Get("subjects")
		return !subjects.Equal(binding.Get("subjects")) && !slices.ContainsFunc(subjects.Items(), isAccount)
	})
}

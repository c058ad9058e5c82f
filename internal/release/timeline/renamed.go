package timeline

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A patched chart names a copy NAME-hook-HASH, with at most so much of the original's name.
const (
	copyInfix  = "-hook-"
	copyPrefix = 49
)

// RenamedCopies returns the hooks that a patched chart has made from a binding, for the account of a pod.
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
	original := binding.Key
	original.Name = strings.Trim(original.Name[:min(len(original.Name), copyPrefix)], "-.")
	return slices.DeleteFunc(slices.Clone(t.copies[original]), func(n *graph.Node) bool {
		return len(pod.Pods) == 0 || !slices.ContainsFunc(n.Get("subjects").Items(), func(subject manifest.Value) bool {
			return subject.Get("name").Text() == pod.Pods[0].Account.To.Key.Name
		})
	})
}

package check

import (
	"fmt"
	"iter"
	"strings"

	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// mostNamed is how many names a sentence lists.
const mostNamed = 4

// enumerate joins the first few names for a sentence.
func enumerate(names []string) string {
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > mostNamed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed-1], ", "), n-mostNamed+1)
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}

// A setting is a text that tells a container what to do. It may hold a
// password, so no finding quotes it.
type setting struct {
	field manifest.Path
	text  string
}

// settings yields, for each container in the named lists of a workload, its
// command line, and each variable as NAME=VALUE.
func settings(n *graph.Node, lists ...string) iter.Seq[setting] {
	return func(yield func(setting) bool) {
		for _, pod := range n.Pods {
			for _, list := range lists {
				for path, container := range n.Get().Find(pod.Spec.Join(list, "[]")) {
					line := append(container.Get("command").Texts(), container.Get("args").Texts()...)
					if !yield(setting{path, strings.Join(line, " ")}) {
						return
					}
					for at, env := range container.Find(manifest.Path{"env", "[]"}) {
						if !yield(setting{path.Join(at...), env.Get("name").Text() + "=" + env.Get("value").Text()}) {
							return
						}
					}
				}
			}
		}
	}
}

// words yields the runs of characters that can make up a name, with their offsets.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && inName(text[i]) {
				continue
			}
			if i > start && !yield(start, text[start:i]) {
				return
			}
			start = i + 1
		}
	}
}

func inName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_'
}

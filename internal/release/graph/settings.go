package graph

import (
	"encoding/base64"
	"iter"
	"maps"
	"strings"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Setting is a text that tells a container what to do. It may hold a
// password, so no finding quotes it.
type Setting struct {
	Field manifest.Path
	Text  string
}

// IsVariable reports whether the setting is a variable, and not a command line.
func (s Setting) IsVariable() bool { return s.Field[len(s.Field)-2] == "env" }

// Settings yields, for each container in the named lists of a workload, its
// command line, and each variable as NAME=VALUE.
func (n *Node) Settings(lists ...string) iter.Seq[Setting] {
	return func(yield func(Setting) bool) {
		for _, pod := range n.Pods {
			for _, list := range lists {
				for path, container := range n.Get().Find(pod.Spec.Join(list, "[]")) {
					line := append(container.Get("command").Texts(), container.Get("args").Texts()...)
					if !yield(Setting{path, strings.Join(line, " ")}) {
						return
					}
					for at, env := range container.Find(manifest.Path{"env", "[]"}) {
						if !yield(Setting{path.Join(at...), env.Get("name").Text() + "=" + env.Get("value").Text()}) {
							return
						}
					}
				}
			}
		}
	}
}

// Words yields the runs of characters that can make up a name, with their offsets.
func Words(text string) iter.Seq2[int, string] {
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

// Data returns the entries of a Secret or ConfigMap, decoded.
func (n *Node) Data() map[string]string {
	encoded, plain := "binaryData", "data"
	if n.Is(Secret) {
		encoded, plain = "data", "stringData"
	}
	data := map[string]string{}
	for key, value := range n.Body(encoded).Entries() {
		decoded, _ := base64.StdEncoding.DecodeString(value.Text()) // the API server refuses what is not base64
		data[key] = string(decoded)
	}
	maps.Copy(data, n.Body(plain).TextMap())
	return data
}

// DataKeys returns the keys of a Secret or ConfigMap that a reference reads, or none for all.
func (r Ref) DataKeys() []string {
	source := r.From.Get(r.Field[:len(r.Field)-1]...)
	var keys []string
	for _, v := range append(source.Get("items").Items(), source) {
		if key := v.Get("key").Text(); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

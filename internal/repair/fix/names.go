package fix

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var nameField = manifest.Path{"metadata", "name"}

// A namer hands out names that nothing in the release has or refers to, in any
// namespace. A name that a binding mentions would come with its rights.
type namer map[graph.Key]int // the last number tried for a name, plus one

func newNamer(t *timeline.Helm) namer {
	taken := namer{}
	for _, n := range t.Nodes {
		taken[graph.Key{Type: n.Key.Type, Name: n.Name}] = 1
		for _, ref := range n.Refs {
			taken[graph.Key{Type: ref.To.Key.Type, Name: ref.To.Key.Name}] = 1
		}
		for _, s := range n.Grantees() {
			taken[graph.Key{Type: graph.ServiceAccount, Name: s.Name}] = 1
		}
	}
	taken[graph.Key{Type: graph.ServiceAccount, Name: "default"}] = 1
	return taken
}

// name returns base with the first of the suffixes that makes it free, or else
// with the last and a number.
func (taken namer) name(t graph.Type, base string, suffixes ...string) string {
	var last graph.Key
	for _, suffix := range suffixes {
		if last = (graph.Key{Type: t, Name: subdomain(base, suffix)}); taken[last] == 0 {
			taken[last] = 1
			return last.Name
		}
	}
	for {
		taken[last]++
		numbered := graph.Key{Type: t, Name: subdomain(base, suffixes[len(suffixes)-1]+"-"+strconv.Itoa(taken[last]))}
		if taken[numbered] == 0 {
			taken[numbered] = 1
			return numbered.Name
		}
	}
}

// subdomain makes a valid name that ends in the suffix.
func subdomain(base, suffix string) string {
	base = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(base))
	if base = strings.Trim(base[:min(len(base), validation.DNS1123SubdomainMaxLength-len(suffix))], "-"); base == "" {
		base = "unnamed"
	}
	return base + suffix
}

package check

import (
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// IgnoreAnnotation lists the rules whose findings on an object are silenced.
const IgnoreAnnotation = "hookorder/ignore"

// An Ignore silences the findings that match all of its parts. An empty part matches any.
type Ignore struct {
	Rule   string `json:"rule"`
	Object string `json:"object"` // a glob for NAME, KIND/NAME or KIND/NAMESPACE/NAME
	Source string `json:"source"` // a glob for a template or a folder above it, with or without the chart's name
}

func (i Ignore) String() string {
	var parts []string
	for _, part := range [][2]string{{"rule", i.Rule}, {"object", i.Object}, {"source", i.Source}} {
		if part[1] != "" {
			parts = append(parts, part[0]+": "+part[1])
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (i Ignore) matches(rule string, n *graph.Node) bool {
	if i.Rule != "" && i.Rule != rule {
		return false
	}
	var sources []string
	for source := n.Source; i.Source != "" && strings.Contains(source, "/"); source = source[:strings.LastIndex(source, "/")] {
		_, within, _ := strings.Cut(source, "/")
		sources = append(sources, source, within)
	}
	return anyMatches(i.Object, n.DisplayName(), n.String(), n.Kind+"/"+n.Key.Namespace+"/"+n.DisplayName()) &&
		anyMatches(strings.TrimSuffix(i.Source, "/"), sources...)
}

func anyMatches(glob string, names ...string) bool {
	return glob == "" || slices.ContainsFunc(names, func(name string) bool {
		ok, _ := path.Match(glob, name) // the caller has checked the glob
		return ok
	})
}

// Silenced reports whether a rule's findings on an object are, by an ignore or by its annotation.
func Silenced(ignores []Ignore, rule string, n *graph.Node) bool {
	return (&pass{rule: Rule{Name: rule}, options: Options{Ignore: ignores}, verdict: &Verdict{}}).ignores(n)
}

// ignores reports whether the rule's findings on an object are silenced, and notes by what.
func (p *pass) ignores(n *graph.Node) bool {
	ignored := slices.Contains(timeline.Listed[string](n, IgnoreAnnotation), p.rule.Name)
	for _, ignore := range p.options.Ignore {
		if ignore.matches(p.rule.Name, n) {
			ignored = true
			p.verdict.Unused = slices.DeleteFunc(p.verdict.Unused, func(other Ignore) bool { return other == ignore })
		}
	}
	return ignored
}

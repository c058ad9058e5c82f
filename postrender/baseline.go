package postrender

import (
	"regexp"
	"slices"
)

// withoutBaseline leaves out the findings that the baseline has.
func withoutBaseline(findings, baseline []Finding) []Finding {
	if len(baseline) == 0 {
		return findings
	}
	// A finding is the same one wherever it has moved, and however it is worded:
	// what counts is its rule, its object, and the second object or else the field.
	type identity struct {
		rule   string
		object Object
		about  string
	}
	object, index := regexp.MustCompile(`\b[A-Z]\w+/[^\s,()]*[^\s,().:]`), regexp.MustCompile(`\[\d+\]`)
	identify := func(f Finding) identity {
		if named := object.FindAllString(f.Message, 2); len(named) == 2 {
			return identity{f.Rule, f.Object, named[1]}
		}
		return identity{f.Rule, f.Object, index.ReplaceAllString(f.Field, "")}
	}
	known := map[identity]Severity{}
	for _, f := range baseline {
		if id := identify(f); known[id] == "" || slices.Contains(atLeast[known[id]], f.Severity) {
			known[id] = f.Severity
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return slices.Contains(atLeast[f.Severity], known[identify(f)]) })
}

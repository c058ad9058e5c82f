package engine

import (
	"regexp"
	"slices"
	"sync"

	"github.com/hookorder/hookorder/internal/release/check"
)

// withoutBaseline leaves out the findings that the baseline has, unless they have grown graver.
func withoutBaseline(findings, baseline []Finding) []Finding {
	if len(baseline) == 0 {
		return findings
	}
	known, byText := map[string]check.Severity{}, false
	for _, f := range baseline {
		parts := check.Parts(f.Fingerprint)
		if f.Fingerprint == "" {
			parts, byText = []string{textIdentity(f)}, true
		}
		for _, part := range parts {
			if known[part] == "" || f.Severity.Reaches(known[part]) {
				known[part] = f.Severity
			}
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool {
		isNew := func(part string) bool { return !known[part].Reaches(f.Severity) }
		return !slices.ContainsFunc(check.Parts(f.Fingerprint), isNew) || byText && !isNew(textIdentity(f))
	})
}

var (
	objectInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[A-Z]\w+/[^\s,()]*[^\s,().:]`) })
	indexInField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[\d+\]`) })
)

// textIdentity is how a baseline without fingerprints knows a finding: by its rule, its
// object, and the second object of its message or else its field.
func textIdentity(f Finding) string {
	about := indexInField().ReplaceAllString(f.Field, "")
	if named := objectInText().FindAllString(f.Message, 2); len(named) == 2 {
		about = named[1]
	}
	return f.Rule + " " + f.Object.Namespace + " " + f.Object.String() + " " + about
}

package preflight

import (
	"regexp"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
)

// A conflict is a field that an apply would change, and that another manager has.
type conflict struct{ path, manager string }

// itemByName matches a list's item in the server's paths.
var itemByName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[name="(.*?)"\]`) })

func conflictsIn(err error) []conflict {
	status, _ := statusOf(err)
	if status.Details == nil {
		return nil
	}
	var conflicts []conflict
	for _, cause := range status.Details.Causes {
		if cause.Type == metav1.CauseTypeFieldManagerConflict {
			_, manager, _ := strings.Cut(cause.Message, `"`)
			manager, _, _ = strings.Cut(manager, `"`)
			path := itemByName().ReplaceAllString(strings.TrimPrefix(cause.Field, "."), "[$1]")
			conflicts = append(conflicts, conflict{path, manager})
		}
	}
	return conflicts
}

func (q *inquiry) fieldConflicts(s *step) []check.Finding {
	if len(s.conflicts) == 0 || s.live == nil {
		return nil
	}
	var rows []check.Row
	live, wanted := kube.Fields(s.live), kube.Fields(s.wanted)
	for _, c := range s.conflicts {
		row := check.Row{Name: c.path}
		if live[c.path] != "" {
			q.learnSetting(c.path, live[c.path])
			row = q.valueChange(s, c.path, live[c.path], wanted[c.path])
		}
		row.Name += ", set by " + c.manager
		rows = append(rows, row)
	}
	f := found(check.FieldConflict, s.node, "has fields that somebody else manages", rows,
		cure.With{Flags: []string{"force-conflicts"}, Effect: "overwrites them"}, cure.Advice("put the live values into the chart"))
	return q.weigh(s, &refusal{Finding: f, onObject: true})
}

// learnSetting tells the mask of a value that somebody has set by hand, by the name of its variable or key.
func (q *inquiry) learnSetting(path, value string) {
	names := strings.FieldsFunc(strings.TrimSuffix(path, ".value"), func(r rune) bool { return strings.ContainsRune(".[]", r) })
	q.Mask.AddSetting(names[len(names)-1], value)
}

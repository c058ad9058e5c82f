package preflight

import (
	"errors"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// changes tells a dry run what Helm would do to the ordinary objects.
func (q *inquiry) changes() []string {
	if !q.Command.DryRun() {
		return nil
	}
	var lines []string
	for _, s := range q.steps {
		switch {
		case q.isDeleted(s):
			lines = append(lines, "Helm would delete "+s.node.String())
		case s.deed != writes:
		case s.isAbsent || errors.Is(s.err, kube.ErrNotServed):
			lines = append(lines, "Helm would create "+s.node.String())
		case s.live != nil && s.after != nil && s.mayChange():
			lines = append(lines, "Helm would change "+s.node.String()+s.consequences())
		}
	}
	return lines
}

func (s *step) consequences() string {
	var all []string
	waitsForDelete := kube.Text(s.after, "spec", "updateStrategy", "type") == "OnDelete"
	if s.startsPods() && s.node.LongRunning() && s.ref.Type != kube.ReplicaSet && !waitsForDelete {
		all = append(all, "restarts its pods")
	}
	if undone := s.undoneEdits(); len(undone) > 0 {
		all = append(all, "undoes an edit of "+firstFew(undone))
	}
	if len(all) == 0 {
		return ""
	}
	return ", which " + strings.Join(all, " and ")
}

// undoneEdits returns the fields that the step changes, though the chart has not.
func (s *step) undoneEdits() []string {
	before, wanted := record.FieldsOf(s.before), kube.Fields(s.wanted)
	live, after := kube.Fields(s.live), kube.Fields(s.after)
	var paths []string
	for path, value := range before {
		if wanted[path] == value && live[path] != after[path] {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

package preflight

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// immutableWordings are the ways in which the API server says that a field cannot change.
var immutableWordings = []string{
	"immutable", "cannot change", "may not change", "may not be changed", "cannot be changed", "are forbidden", "can not be less than",
}

func isImmutable(cause metav1.StatusCause) bool {
	return slices.ContainsFunc(immutableWordings, func(words string) bool { return strings.Contains(reasonOf(cause), words) })
}

func (q *inquiry) readImmutable(s *step, status metav1.Status) (*refusal, bool) {
	causes := causesOf(status)
	fixed := slices.DeleteFunc(slices.Clone(causes), func(c metav1.StatusCause) bool { return !isImmutable(c) })
	if status.Reason != metav1.StatusReasonInvalid || len(fixed) == 0 || s.isAbsent {
		return nil, false
	}
	isOldHook := s.live == nil // which the rule stuck-hook is about
	if isOldHook || journal.Swaps(q.Planned, s.ref) {
		return nil, true
	}
	var paths []string
	for _, cause := range fixed {
		paths = append(paths, s.changedBelow(cause)...)
	}
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))

	var rows []check.Row
	live, wanted := kube.Fields(s.live), kube.Fields(s.wanted)
	for _, path := range paths {
		rows = append(rows, q.valueChange(s, path, live[path], wanted[path]))
	}
	for _, cause := range causes {
		if len(paths) == 0 || !isImmutable(cause) {
			rows = append(rows, q.causeRow(s, cause))
		}
	}
	f := found(check.ImmutableField, s.node, "has a field that cannot change", rows, q.waysPast(s)...)
	if s.node.Is(graph.Job) {
		f.Rule = check.ImmutableJob
	}
	return &refusal{Finding: f, onObject: true, grounds: q.schemaGrounds(s)}, true
}

// changedBelow returns the fields that a cause is about. For a StatefulSet or a claim, the server names only "spec", and what may change in it.
func (s *step) changedBelow(cause metav1.StatusCause) []string {
	field := strings.TrimSuffix(cause.Field, "s[0]") // clusterIPs[0] is the chart's clusterIP
	field, _, _ = strings.Cut(field, "[")
	mayChange := ""
	for _, lead := range []string{"other than", "except"} {
		if _, exceptions, has := strings.Cut(reasonOf(cause), lead); has {
			mayChange = exceptions
		}
	}
	return slices.DeleteFunc(s.changedFields(), func(path string) bool {
		below, isBelow := strings.CutPrefix(path, field)
		names := strings.FieldsFunc(below, func(r rune) bool { return r == '.' || r == '[' })
		return !isBelow || (len(names) > 0 && strings.Contains(mayChange, names[0]))
	})
}

// changedFields returns those that the chart states otherwise than the cluster has them, or no longer states.
func (s *step) changedFields() []string {
	live, wanted, before := kube.Fields(s.live), kube.Fields(s.wanted), record.FieldsOf(s.before)
	changed := map[string]bool{}
	for path, value := range wanted {
		if !isSameValue(live[path], value) {
			changed[path] = true
		}
	}
	for path := range before {
		if _, isStated := wanted[path]; !isStated && live[path] != "" {
			changed[path] = true
		}
	}
	return slices.Collect(maps.Keys(changed))
}

// isSameValue allows for how the server stores a value: 1024Mi as 1Gi, and false or 0 not at all.
func isSameValue(stored, stated string) bool {
	if stored == "" {
		return stated == "" || stated == "false" || stated == "0"
	}
	storedAmount, storedErr := resource.ParseQuantity(stored)
	statedAmount, statedErr := resource.ParseQuantity(stated)
	return stored == stated || (storedErr == nil && statedErr == nil && storedAmount.Equal(statedAmount))
}

// waysPast returns the cures for a change to such a field.
func (q *inquiry) waysPast(s *step) []cure.Action {
	keep := cure.Advice("keep the old value")
	if q.Event == hooks.PreRollback {
		keep = "upgrade to the old chart with the live value"
	}
	remove := q.Kubectl("delete", s.ref)
	switch n := s.node; {
	case n.Is(graph.StatefulSet) && q.Event != hooks.PreInstall && rescue.Replaceable(s.live, s.wanted) == nil:
		return []cure.Action{cure.Replace(n.String()), keep}
	case n.Is(graph.Job):
		return []cure.Action{cure.Fix(check.ImmutableJob), cure.Run{Command: remove, Effect: "its log goes, and it runs again"}}
	case n.HoldsData() || n.Is(graph.CRD) || n.IsCustom() || deletesItsClaims(s.live):
		return []cure.Action{keep, cure.Advice("add one with a new name, and move the data: deleting this one may lose it")}
	}
	return []cure.Action{keep, cure.Advice("give it a new name"), cure.Run{Command: remove, Effect: interruption(s.node)}}
}

func deletesItsClaims(live *kube.Object) bool {
	return kube.Text(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// interruption tells what it costs to delete an object, and have the deploy create it again.
func interruption(n *graph.Node) string {
	switch {
	case len(n.Pods) > 0:
		return "its pods stop, until the deploy has started new ones"
	case n.Is(graph.Service):
		return "nothing reaches it until the deploy has created it again, at a new address"
	case n.Class() == graph.Bindings:
		return "its subjects lack those rights, until the deploy has created it again"
	case n.Class() == graph.Config:
		return "running pods keep the old data, and no new one that reads it starts until the deploy has created it again"
	}
	return "it is missing until the deploy has created it again"
}

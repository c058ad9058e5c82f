package diagnose

import (
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// A situation is a release after a command has failed, as the deploy has seen that or as the records tell.
type situation struct {
	*Examiner
	Ending
	history *record.History
	summary *event.Summary
	// last examines the latest revision. It is nil if there is none.
	last *examination
}

// obstacles find the causes that are in Helm's error or its records, and in no pod. Each has its own next step.
var obstacles = []func(*situation) []explain.Cause{
	(*situation).unfinishedReplacement,
	(*situation).removedAPI,
	(*situation).refusedDeletes,
	(*situation).uninstallCutShort,
	(*situation).nameInUse,
	(*situation).ownNamespace,
	(*situation).droppedObject,
}

// Advise completes a summary with any such cause or else with the state of the release, and the next step.
func (e *Examiner) Advise(summary *event.Summary, history *record.History, ending Ending) {
	s := &situation{Examiner: e, Ending: ending, history: history, summary: summary}
	if version := history.Last().Version; version > 0 {
		var err error
		if s.last, err = e.examination(history, version); err != nil {
			return
		}
	}
	for _, find := range obstacles {
		if causes := find(s); len(causes) > 0 {
			summary.Causes = append(e.revealAll(causes), summary.Causes...)
			return
		}
	}
	if len(summary.Causes) == 0 && isTimeout(ending.Error) && ending.Chart != nil {
		summary.Causes = append(summary.Causes, e.Terminating(ending.Chart)...)
	}
	summary.Next = s.nextSteps()
}

// Review returns the warnings that come of a release's earlier failures.
func (e *Examiner) Review(history *record.History) []explain.Cause {
	if history.Last().Status != release.StatusDeployed {
		return nil
	}
	return e.revealAll(slices.Concat(e.skippedHooks(history), e.leftovers(history)))
}

func (e *Examiner) revealAll(causes []explain.Cause) []explain.Cause {
	for i, c := range causes {
		causes[i] = e.Reveal(c)
	}
	return causes
}

// status is that of the latest revision, or "" if there is none.
func (s *situation) status() release.Status {
	if s.last == nil {
		return ""
	}
	return s.last.revision.Info.Status
}

// errorHas reports whether Helm's error has one of some wordings.
func (s *situation) errorHas(wordings ...string) bool {
	return slices.ContainsFunc(wordings, func(words string) bool { return strings.Contains(s.Error, words) })
}

// releaseRef stands for the release as the object of a cause.
func releaseRef(history *record.History) kube.Ref {
	return kube.Kind{Kind: "Release"}.Named(history.Namespace, history.Name)
}

// typed returns a command for the user to run on a release, such as `helm uninstall shop -n shop`.
func (e *Examiner) typed(history *record.History, words string, more ...string) string {
	return e.setting.Command.Typed(history.Namespace, history.Name, words, more...)
}

// rollbackTo returns the command for that. Without the number, Helm would take the revision before the last, which may have failed too.
func (s *situation) rollbackTo(version int) string {
	return s.typed(s.history, "hookorder helm rollback", strconv.Itoa(version))
}

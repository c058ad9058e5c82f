package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// nextSteps tells what state the release is in, and what to do.
func (s *situation) nextSteps() []string {
	command := s.setting.Command
	// A command that has recorded nothing has changed nothing.
	changedNothing := s.Revision == nil && len(s.summary.Causes) == 0
	switch status := s.status(); {
	case status.IsPending():
		return s.whilePending()
	case status == release.StatusUninstalling:
		return s.whileUninstalling()
	case changedNothing || command.Uninstalls():
		return nil
	case s.last == nil:
		return []string{"The release has been uninstalled. " + s.fixAnd("run the same command again")}
	case status == release.StatusFailed:
		return s.afterFailure()
	case s.setting.isDeploy() && s.Undone:
		return []string{fmt.Sprintf("The release has been rolled back, as revision %d. %s", s.last.revision.Version, s.fixAnd(s.retry()))}
	case status == release.StatusDeployed && slices.ContainsFunc(s.summary.Causes, explain.Cause.IsAbsence):
		return []string{"To create what is missing as Helm has recorded it, run " + s.rollbackTo(s.last.revision.Version) + "."}
	}
	return nil
}

func (s *situation) afterFailure() []string {
	good := s.history.LastGood(s.ctx)
	if good != nil && s.isRollback() {
		return []string{
			fmt.Sprintf("Revision %d is marked failed. What Helm has applied of it stays in the cluster.", s.last.revision.Version),
			fmt.Sprintf("Revision %d is the last that has succeeded. To go back to it, run %s.", good.Version, s.rollbackTo(good.Version)),
		}
	}
	state, hasChanged := s.whatRuns(good)
	lines := []string{state + " " + s.fixAnd(s.retry())}
	if good != nil && hasChanged {
		lines = append(lines, s.wayBack(good))
	}
	return append(lines, s.hookJobSteps()...)
}

// isRollback is for a failure of a release that has succeeded before. Helm records a rollback's timeout in the words of an install's.
func (s *situation) isRollback() bool {
	if s.setting.isDeploy() && !s.Undone {
		return s.setting.Command.Verb() == "rollback"
	}
	first := s.last.first
	return first == hooks.PreRollback || (first == "" && strings.HasPrefix(s.last.revision.Info.Description, "Release "))
}

// whatRuns tells what a failure has left, and whether that differs from the last good revision, which may be nil.
func (s *situation) whatRuns(good *record.Revision) (state string, hasChanged bool) {
	failed := s.last.revision
	if !failed.Stopped() {
		return fmt.Sprintf("Revision %d is marked failed. What Helm has applied of it stays in the cluster.", failed.Version), true
	}
	unapplied := fmt.Sprintf("Revision %d is marked failed, and Helm has applied none of its objects.", failed.Version)
	if good == nil {
		return unapplied, false
	}
	x, err := s.examination(s.history, good.Version)
	if err != nil {
		return unapplied, false
	}
	causes, allReady := x.examineObjects()
	leftovers := s.revealAll(s.leftovers(s.history))
	warnings := slices.Concat(x.warnings(causes, true), leftovers)
	s.summary.Causes = append(s.summary.Causes, x.withLogs(explain.Ranked(causes))...)
	for _, warning := range warnings {
		if !slices.ContainsFunc(s.summary.Warnings, func(known explain.Cause) bool { return known.Key == warning.Key }) {
			s.summary.Warnings = append(s.summary.Warnings, warning)
		}
	}
	switch {
	case len(causes)+len(warnings) > 0:
		return unapplied + " What was there before is in trouble too.", len(leftovers) > 0
	case !allReady:
		return unapplied, false
	}
	return fmt.Sprintf("Revision %d is still running.", good.Version), false
}

// wayBack offers a rollback, unless that would delete data.
func (s *situation) wayBack(good *record.Revision) string {
	kept, err := good.Timeline()
	for _, a := range objectsOf(s.last.chart) {
		isNew := err != nil || record.Ordinary(kept, a.Node.Key) == nil
		if isNew && a.Node.HoldsData() && !timeline.Kept(a.Node) {
			return fmt.Sprintf("A rollback to revision %d would delete %s, with its data.", good.Version, a.Ref)
		}
	}
	return fmt.Sprintf("Or go back to revision %d, the last that has succeeded: %s.", good.Version, s.rollbackTo(good.Version))
}

// fixAnd makes a sentence of a retry. A command that the user has ended need have no cause.
func (s *situation) fixAnd(retry string) string {
	switch {
	case s.Interrupted:
		return "It was interrupted. To retry, " + retry + "."
	case len(s.summary.Causes) == 0 && !s.setting.isDeploy() && isTimeout(s.Error):
		return "To retry, " + retry + "."
	}
	return "Fix the cause and " + retry + "."
}

// retry words the command that tries again, with all of its hooks.
func (s *situation) retry() string {
	command := s.setting.Command
	if command.Verb() == "install" && !command.On("replace") {
		return "run the same command with --replace"
	}
	var skipped []string
	if command.Verb() != "install" && s.history.LastGood(s.ctx) == nil {
		skipped = s.unrunInstallHooks(s.history, s.last)
	}
	if len(skipped) > 0 {
		return "run `hookorder helm install --replace ...`, which keeps every object. Without `--fix failed-install`, an upgrade skips the install hooks " +
			strings.Join(skipped, ", ")
	}
	if s.setting.isDeploy() {
		return "run the same command again"
	}
	return "run your deploy again"
}

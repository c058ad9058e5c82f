package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// This file is for a release that stays uninstalling. Helm then refuses every upgrade: it "has no deployed releases".

var (
	deleteRefused = &explain.Kind{Reason: "delete-refused", Says: "cannot be deleted"}
	cutShort      = &explain.Kind{Reason: "uninstall-cut-short", Says: "is half uninstalled"}
)

// refusedDeletes asks again, as dry runs, for what this run's uninstall could not delete. Helm does not say why.
func (s *situation) refusedDeletes() []explain.Cause {
	if !s.setting.Command.Uninstalls() || s.last == nil || !s.errorHas("failed to delete release") {
		return nil
	}
	var causes []explain.Cause
	for _, state := range s.remaining() {
		err := s.setting.Cluster.Try(s.ctx, kube.Request{Verb: kube.Delete, Ref: state.Ref}).Err
		if err != nil && !apierrors.IsNotFound(err) && s.ctx.Err() == nil {
			causes = append(causes, deleteRefused.Of(state.Ref, "the API server refuses that: "+err.Error()))
		}
	}
	if len(causes) > 0 {
		s.summary.Next = s.whileUninstalling()
	}
	return causes
}

// remaining returns the objects that are still there, and that an uninstall deletes.
func (s *situation) remaining() []explain.State {
	q := s.last.question(objectsOf(s.last.chart)...)
	q.Leaving = true
	return slices.DeleteFunc(s.last.explain(q), func(state explain.State) bool { return state.Absent || timeline.Kept(state.Node) })
}

// uninstallCutShort is for whoever comes after the uninstall.
func (s *situation) uninstallCutShort() []explain.Cause {
	if s.status() != release.StatusUninstalling || s.setting.Command.Uninstalls() || len(s.summary.Causes) > 0 {
		return nil
	}
	var names []string
	for _, state := range s.remaining() {
		names = append(names, state.String())
	}
	left := "None of its objects is left."
	if len(names) > 0 {
		left = "Still there: " + strings.Join(names, ", ")
	}
	found := cutShort.Of(releaseRef(s.history), "an uninstall was cut short, unless it is still at work. Until it has ended, Helm refuses every upgrade", left)
	found.Next = s.whileUninstalling()
	return []explain.Cause{found}
}

func (s *situation) whileUninstalling() []string {
	if s.isAtWork() {
		return []string{"A run of hookorder is uninstalling it now. Wait for that to end."}
	}
	uninstall := s.typed(s.history, "hookorder helm uninstall")
	lines := []string{"The release stays uninstalling. To finish that, uninstall again: " + uninstall + "."}
	if len(s.summary.Causes) > 0 || s.errorHas("failed to delete release") {
		lines[0] = "The release stays uninstalling. " + s.fixAnd("uninstall again: "+uninstall)
	}
	if slices.ContainsFunc(s.summary.Causes, func(c explain.Cause) bool { return c.Awaited.Hook != "" }) {
		lines = append(lines, "Or skip the hooks: "+s.typed(s.history, "hookorder helm uninstall", "--no-hooks")+".")
	}
	keep := "To keep the release instead, run %s, and upgrade. That deletes nothing, and creates again what has gone."
	return append(lines, fmt.Sprintf(keep, s.typed(s.history, "hookorder unlock")))
}

// Package diagnose is the explainer's adapter for Helm. From Helm's records it tells what is waited for, what state
// a failure has left, and the next step. It serves the running deploy, `hookorder why` and `check --live`. It only reads.
package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// A Setting is what a diagnosis is given.
type Setting struct {
	Cluster  *kube.Reader
	Mask     *mask.Mask
	LogLines int
	// Command is the deploy's. For `why` it has no verb, and only the flags with which the user reaches the cluster.
	Command helm.Command
	// Options returns those with which `check` judges a release.
	Options func(release, namespace string) engine.Options
}

func (s Setting) isDeploy() bool { return s.Command.Verb() != "" }

// An examination looks at one revision.
type examination struct {
	*Examiner
	revision *record.Revision
	chart    *timeline.Helm
	// previous returns the revision before it, or nil.
	previous func() *record.Revision
	// first is the first event of the command that has left the record as it is, or "" if that is not known.
	first hooks.Event
	// waits is set if Helm waits for the workloads, or has given up on them.
	waits bool
	// afterObjects is set once Helm is known to have come to the hooks that follow the objects.
	afterObjects bool
	// learnSecrets has the mask know the Secrets of those two revisions, once there is something to show.
	learnSecrets func()
}

func (e *Examiner) examine(revision *record.Revision, history *record.History) (*examination, error) {
	previous := sync.OnceValue(func() *record.Revision { return history.Before(e.ctx, revision.Version) })
	chart, err := revision.Timeline()
	learn := sync.OnceFunc(func() {
		e.Mask.AddObjects(chart.Nodes)
		if previous() == nil {
			return
		}
		if earlier, err := previous().Timeline(); err == nil {
			e.Mask.AddObjects(earlier.Nodes)
		}
	})
	x := &examination{Examiner: e, revision: revision, chart: chart, previous: previous, learnSecrets: learn}
	x.first, _ = revision.Events()
	x.waits = revision.Info.Status.IsPending() || (revision.Info.Status == release.StatusFailed && isTimeout(revision.Info.Description))
	return x, err
}

func (x *examination) question(awaited ...explain.Awaited) explain.Question {
	since := cmp.Or(x.revision.Created, x.revision.Info.LastDeployed.Truncate(time.Second).Time)
	return explain.Question{
		Chart: x.chart, Awaited: awaited, Since: since, Place: x.Place,
		Waits: x.waits, EditsHooks: x.revision.ApplyMethod != "", ThroughUs: x.setting.isDeploy(),
	}
}

// asked reports whether the user has asked for a fix.
func (x *examination) asked(name string) bool {
	fixes := x.setting.Options(x.revision.Name, x.revision.Namespace).Fixes
	return slices.ContainsFunc(fixes, func(request fix.Request) bool { return request.Name == name })
}

// explain returns the states of some objects, with causes that are fit to be shown.
func (x *examination) explain(q explain.Question) []explain.State {
	states := x.Explain(q)
	for i := range states {
		states[i].Causes = x.reveal(states[i].Causes...)
	}
	return states
}

func (x *examination) stateOf(awaited explain.Awaited) explain.State {
	return x.explain(x.question(awaited))[0]
}

func (x *examination) reveal(causes ...explain.Cause) []explain.Cause {
	for i, c := range causes {
		x.learnSecrets()
		causes[i] = x.withUnstartedHook(x.Reveal(c))
	}
	return causes
}

func (x *examination) clean(line string) string {
	x.learnSecrets()
	return x.Clean(line)
}

// awaitedHook returns a stored hook as an awaited object, if Helm waits for its kind.
func (x *examination) awaitedHook(hook *release.Hook) (explain.Awaited, bool) {
	for _, n := range x.chart.Nodes {
		if hook != nil && n.Awaited() && n.Kind == hook.Kind && n.Name == hook.Name && n.Name != "" && !x.chart.Ordinary(n) {
			return explain.Await(n, x.eventOf(hook)), true
		}
	}
	return explain.Awaited{}, false
}

// eventOf tells at which of its events a hook was last started.
func (x *examination) eventOf(hook *release.Hook) hooks.Event {
	pre, post := x.revision.Events()
	description := x.revision.Info.Description
	switch atPre, atPost := record.RunsAt(hook, pre), record.RunsAt(hook, post); {
	case atPre && atPost && (x.afterObjects || strings.Contains(description, string(post))):
		return post
	case atPre:
		return pre
	case atPost:
		return post
	}
	for _, event := range hook.Events {
		if strings.Contains(description, string(event)) {
			return hooks.Event(event)
		}
	}
	return hooks.Event(cmp.Or(append(slices.Clone(hook.Events), "unknown")...))
}

// objectsOf returns the ordinary objects of a chart.
func objectsOf(chart *timeline.Helm) []explain.Awaited {
	var objects []explain.Awaited
	for _, n := range chart.Nodes {
		if n.Name != "" && chart.Ordinary(n) && !timeline.Preinstalled(n) {
			objects = append(objects, explain.Await(n, ""))
		}
	}
	return objects
}

// workloads returns those that have a status to wait for.
func (x *examination) workloads() []explain.Awaited {
	return slices.DeleteFunc(objectsOf(x.chart), func(a explain.Awaited) bool { return !a.HasStatus() })
}

// warnings returns what is amiss beside the causes or, with explaining, what may explain them.
func (x *examination) warnings(causes []explain.Cause, explaining bool) []explain.Cause {
	if x.first == hooks.PreDelete {
		return nil
	}
	q := x.question(objectsOf(x.chart)...)
	q.FailedHook = x.failedHook(causes)
	found := observe.Look(x.Observer, func(s *explain.Snapshot) []explain.Cause { return explain.Warnings(s, q, explaining) })
	found = slices.DeleteFunc(found, func(warning explain.Cause) bool {
		return slices.ContainsFunc(causes, func(c explain.Cause) bool { return c.Awaited.Ref == warning.Awaited.Ref })
	})
	return x.withLogs(x.reveal(found...))
}

// failedHook returns the hook whose program has run and failed before the objects were applied, or nil.
func (x *examination) failedHook(causes []explain.Cause) *graph.Node {
	hook, awaited := x.awaitedHook(x.revision.Current())
	if !awaited || hook.Hook != x.first || x.revision.Succeeded(x.revision.Current()) {
		return nil
	}
	hasEnded := x.revision.Info.Status == release.StatusFailed
	at := slices.IndexFunc(causes, func(c explain.Cause) bool { return c.Awaited.Ref == hook.Ref })
	if at < 0 && hasEnded && x.revision.Current().LastRun.Phase == release.HookPhaseFailed && x.stateOf(hook).Absent { // it has been deleted
		return hook.Node
	}
	if at >= 0 && (causes[at].Kind.Crash || (hasEnded && (causes[at].Kind.AtWork || causes[at].OnlyFailed()))) {
		return hook.Node
	}
	return nil
}

// withLogs reads the logs of as many causes as are shown.
func (x *examination) withLogs(causes []explain.Cause) []explain.Cause {
	for i := range causes[:min(len(causes), event.MostShown)] {
		x.AttachLog(&causes[i], 0)
	}
	return causes
}

// causesOf returns those of an object that is waiting, of which there is at least one.
func (x *examination) causesOf(state explain.State) []explain.Cause {
	if len(state.Causes) == 0 {
		return x.reveal(explain.Unexplained(state))
	}
	return state.Causes
}

// complete adds to the causes their logs, what Helm's own error leads to, and the findings that bear on them.
func (x *examination) complete(summary *event.Summary, failure string) {
	inError := observe.Look(x.Observer, func(s *explain.Snapshot) []explain.Cause {
		return explain.InError(s, x.question(), x.revision.Name, failure)
	})
	summary.Causes = x.withLogs(explain.Ranked(append(summary.Causes, x.reveal(inError...)...)))
	if failure != "" || len(summary.Causes) > 0 {
		summary.Findings = x.findings(summary.Causes, failure)
	}
}

// isTimeout reports whether an error of Helm's tells that it has stopped waiting. A webhook that is slow to answer has the same words.
func isTimeout(message string) bool {
	has := func(words string) bool { return strings.Contains(message, words) }
	endings := []string{"timed out", "context deadline", "context canceled", "not ready", ": DeadlineExceeded"}
	return slices.ContainsFunc(endings, has) && !has("failed calling webhook")
}

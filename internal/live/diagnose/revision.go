// Package diagnose is the explainer's adapter for Helm. From Helm's records it tells what is waited for, what state
// a failure has left, and the next step. It serves the running deploy, `hookorder why` and `check --live`. It only reads.
package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Setting is what a diagnosis is given.
type Setting struct {
	observe.Setting
	// Options returns those with which `check` judges a release.
	Options func(release, namespace string) engine.Options
}

// An examination looks at one revision.
type examination struct {
	*observe.Observer
	options  func(release, namespace string) engine.Options
	revision *record.Revision
	chart    *timeline.Helm
	// previous returns the revision before it, or nil.
	previous func() *record.Revision
	// afterObjects is set once Helm is known to have come to the hooks that follow the objects.
	afterObjects bool
	// learnSecrets has the mask know the Secrets of those two revisions, once there is something to show.
	learnSecrets func()
}

func newExamination(setting Setting, observer *observe.Observer, revision *record.Revision, previous func() *record.Revision) (*examination, error) {
	chart, err := revision.Timeline()
	learn := sync.OnceFunc(func() {
		setting.Mask.AddObjects(chart.Nodes)
		if previous() == nil {
			return
		}
		if earlier, err := previous().Timeline(); err == nil {
			setting.Mask.AddObjects(earlier.Nodes)
		}
	})
	return &examination{Observer: observer, options: setting.Options, revision: revision, chart: chart, previous: previous, learnSecrets: learn}, err
}

// Before returns a function that loads the revision before one, or nil if there is none. The history may be nil.
func Before(ctx context.Context, history *record.History, version int) func() *record.Revision {
	history = cmp.Or(history, &record.History{})
	return sync.OnceValue(func() *record.Revision {
		for _, e := range slices.Backward(history.Entries) {
			if e.Version < version {
				revision, _ := history.Load(ctx, e.Version)
				return revision
			}
		}
		return nil
	})
}

func (x *examination) question(awaited ...explain.Awaited) explain.Question {
	since := cmp.Or(x.revision.Created, x.revision.Info.LastDeployed.Truncate(time.Second).Time)
	return explain.Question{Chart: x.chart, Awaited: awaited, Since: since, Command: x.Command}
}

// explain returns the states of some objects, with causes that are fit to be shown.
func (x *examination) explain(q explain.Question) []explain.State {
	states := observe.Look(x.Observer, func(s *explain.Snapshot) []explain.State { return explain.Explain(s, q) })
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
		causes[i] = x.Reveal(c)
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

// workloads returns the ordinary objects that have pods, an address, a volume, or a controller's verdict.
func (x *examination) workloads() []explain.Awaited {
	var awaited []explain.Awaited
	for _, n := range x.chart.Steps(timeline.Install) {
		balancer := n.Is(graph.Service) && n.Get("spec", "type").Text() == "LoadBalancer"
		if n.Name != "" && (n.HasHealth() || n.IsClaim() || balancer || n.IsCustom()) {
			awaited = append(awaited, explain.Await(n, ""))
		}
	}
	return awaited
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
	summary.Causes = explain.Ranked(append(summary.Causes, x.reveal(inError...)...))
	for i := range summary.Causes[:min(len(summary.Causes), event.MostShown)] {
		x.AttachLog(&summary.Causes[i], 0)
	}
	if failure != "" || len(summary.Causes) > 0 {
		summary.Findings = x.findings(summary.Causes, failure)
	}
}

func isTimeout(message string) bool {
	return slices.ContainsFunc([]string{"timed out", "deadline", "context canceled", "not ready", "Deadline"}, func(words string) bool { return strings.Contains(message, words) })
}

package diagnose

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Deploy tells a [Watch] what Helm has been asked for.
type Deploy struct {
	Event hooks.Event // the first
	// Waits is set if the workloads are waited for, by these rules.
	Waits bool
	Rules ready.Rules
	// Patience is how long a cause that needs a person may last, or 0 for ever.
	Patience time.Duration
	// Hopeless is called with the first cause that outlasts the patience. It must return at once.
	Hopeless func(explain.Cause)
	// History has the revisions before this one.
	History *record.History

	Tell event.Sink
}

// A Watch follows a running deploy. Nothing that goes wrong in it ends the deploy.
type Watch struct {
	*Examiner
	deploy  Deploy
	shown   atomic.Pointer[record.Revision] // until it is adopted
	giveUp  sync.Once
	stop    context.CancelFunc // ends the looking
	close   context.CancelFunc // ends the observer's requests
	running sync.WaitGroup

	// The rest belongs to the goroutine that looks, and after that to the summary.
	x        *examination
	began    time.Time
	troubles []*trouble
	warnings []explain.Cause
	teller   teller
	// remaining is what an uninstall has not been seen to delete.
	remaining []explain.Awaited
	atWork    map[work]bool // at the last look
}

// A trouble is the last that was known of an object that is not ready. It outlasts the object's pods.
type trouble struct {
	explain.State
	at time.Time // of its causes
}

// NewWatch starts one. It reads nothing until it is shown a revision that has something to wait for.
func NewWatch(setting Setting, deploy Deploy) *Watch {
	observing, closeObserver := context.WithCancel(context.Background())
	looking, stop := context.WithCancel(observing)
	w := &Watch{
		Examiner: NewExaminer(observing, setting), deploy: deploy,
		stop: stop, close: closeObserver,
		teller: teller{histories: map[string]*history{}, blindness: map[string]bool{}},
	}
	changed := w.Follow()
	w.running.Go(func() {
		defer Survive(deploy.Tell)
		w.keepLooking(looking, changed)
	})
	return w
}

// Survive keeps a fault in explaining from changing a deploy's result. It must be deferred.
func Survive(tell event.Sink) {
	if fault := recover(); fault != nil {
		tell.Warn("a fault in hookorder has ended its explanations, and nothing else: %v", fault)
	}
}

// Show tells of the record as Helm has just written it.
func (w *Watch) Show(revision *record.Revision) {
	w.shown.Store(revision)
	w.Notify()
}

// Close ends the watch and all its requests.
func (w *Watch) Close() {
	w.close()
	w.running.Wait()
	w.Wait()
}

func (w *Watch) keepLooking(ctx context.Context, changed <-chan struct{}) {
	defer w.deploy.Tell(event.Progress{})
	const tick = 250 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-time.After(tick):
		}
		if revision := w.shown.Swap(nil); revision != nil && !w.adopt(revision) {
			return
		}
		if w.x == nil {
			continue
		}
		start := time.Now()
		w.tellProgress(w.look(false))
		w.tellCauses()
		w.judge()
		kube.Sleep(ctx, min(max(20*time.Millisecond, 4*time.Since(start)), 2*tick)) // however fast 500 pods change
	}
}

// adopt takes a new state of the record, and reports whether Helm is still at its first command.
// What it does after a failure, such as a rollback, would hide the cause.
func (w *Watch) adopt(revision *record.Revision) bool {
	if w.x == nil {
		x, err := w.examine(revision, w.deploy.History)
		if err != nil {
			return false
		}
		x.first, x.waits = w.deploy.Event, w.deploy.Waits
		w.x, w.began, w.remaining = x, time.Now(), objectsOf(x.chart)
		w.Concerns = concerns(x.chart)
	}
	if w.deploy.Event != hooks.PreDelete && revision.Info.Status == release.StatusUninstalling {
		return false
	}
	before, now := w.x.revision.Current(), revision.Current()
	if before != nil && now != nil && before.Name == now.Name && !before.LastRun.StartedAt.Equal(now.LastRun.StartedAt) {
		w.x.afterObjects = true // it has run before them too
	}
	w.x.revision = revision
	return revision.Info.Status.IsPending() || w.deploy.Event == hooks.PreDelete
}

// concerns reports whether an object may be one of the release's, or made by a controller for one: those have its name in theirs.
func concerns(t *timeline.Helm) func(string) bool {
	names := map[string]bool{}
	for _, n := range t.Nodes {
		names[n.Name], names[shortened(n.Name)] = true, true
		for _, template := range n.ClaimTemplates() {
			names[template+"-"+n.Name] = true
		}
		for _, ref := range n.Refs {
			names[ref.To.Key.Name] = true
		}
	}
	return func(name string) bool {
		if names[shortened(name)] {
			return true
		}
		for !names[name] && strings.Contains(name, "-") {
			name = name[:strings.LastIndex(name, "-")]
		}
		return names[name]
	}
}

// shortened returns as much of a name as is left of it in those of its pods.
func shortened(name string) string { return name[:min(len(name), explain.MaxPrefix)] }

// look examines what Helm is waiting for now, and returns that.
func (w *Watch) look(last bool) []explain.Awaited {
	if hook, holds := w.lookAtHook(); holds {
		return []explain.Awaited{hook}
	}
	first := w.deploy.Event
	hooksLeft := !w.setting.Command.On("no-hooks") && slices.ContainsFunc(w.x.revision.Hooks, func(hook *release.Hook) bool {
		return record.RunsAt(hook, first) && !w.x.revision.Ran(hook)
	})
	// A release that is ready at once is not worth a watch.
	tooSoon := time.Since(w.began) < 700*time.Millisecond && !last
	if !w.deploy.Waits || hooksLeft || tooSoon {
		return nil
	} else if first == hooks.PreDelete {
		return w.lookAtDeletions()
	}
	awaited := slices.DeleteFunc(w.x.workloads(), func(a explain.Awaited) bool { return !w.waitsFor(a) })
	// Without --wait-for-jobs, Helm 4 minds only a Job that has failed.
	return w.lookAt(w.x.question(awaited...), func(state explain.State) bool { return state.Type == kube.Job && !w.holdsHelmUp(state.Awaited) })
}

// lookAtDeletions returns the objects that an uninstall has deleted, and that have not gone.
func (w *Watch) lookAtDeletions() []explain.Awaited {
	q := w.x.question(w.remaining...)
	q.Leaving, w.remaining = true, nil
	return w.lookAt(q, func(state explain.State) bool {
		if !state.Absent {
			w.remaining = append(w.remaining, state.Awaited)
		}
		return state.Absent
	})
}

// lookAt notes the states of some objects, and returns those that are waited for. isDone tells the ones that count as ready too.
func (w *Watch) lookAt(q explain.Question, isDone func(explain.State) bool) []explain.Awaited {
	var waiting []explain.Awaited
	for _, state := range w.x.explain(q) {
		state.Ready = isDone(state) || state.Ready
		w.note(state)
		if state.Waiting() {
			waiting = append(waiting, state.Awaited)
		}
	}
	return waiting
}

// lookAtHook examines the hook that Helm has started last, and reports whether Helm has got no further.
func (w *Watch) lookAtHook() (explain.Awaited, bool) {
	revision := w.x.revision
	hook, awaited := w.x.awaitedHook(revision.Current())
	ofLastDeploy := w.deploy.Event == hooks.PreDelete && revision.Info.Status != release.StatusUninstalling
	if !awaited || ofLastDeploy {
		return hook, false
	}
	state := w.x.stateOf(hook)
	w.note(state)
	// Helm deletes a failed hook before it records the failure.
	failed := w.troubleOf(hook).hasFailed() && !revision.Succeeded(revision.Current())
	if !state.Waiting() && !failed {
		return hook, false
	}
	w.troubles = slices.DeleteFunc(w.troubles, func(t *trouble) bool { return t.Ref != hook.Ref })
	return hook, true
}

// waitsFor reports whether an object can hold Helm up, or fail it.
func (w *Watch) waitsFor(a explain.Awaited) bool {
	rules := w.deploy.Rules
	return rules.Awaits(a.Type) && (a.Type != kube.Service || !rules.ByStatus) // Helm 4 needs no address
}

func (w *Watch) troubleOf(a explain.Awaited) *trouble {
	if i := slices.IndexFunc(w.troubles, func(t *trouble) bool { return t.Ref == a.Ref }); i >= 0 {
		return w.troubles[i]
	}
	return nil
}

func (t *trouble) hasFailed() bool {
	return t != nil && len(t.Causes) > 0 && (t.Causes[0].Failed || t.Causes[0].Kind.Crash)
}

// note keeps an object's state.
func (w *Watch) note(state explain.State) {
	t := w.troubleOf(state.Awaited)
	if state.Ready {
		w.troubles = slices.DeleteFunc(w.troubles, func(other *trouble) bool { return other == t })
	}
	if !state.Waiting() {
		return
	}
	if t == nil {
		t = &trouble{State: explain.State{Awaited: state.Awaited}}
		w.troubles = append(w.troubles, t)
	}
	t.Lacks = state.Lacks
	if slices.Index(w.troubles, t) < mostTold || state.Hook != "" {
		w.saveLogs(state)
	}
	switch found := len(state.Causes) > 0; {
	case found && state.Causes[0].OnlyFailed() && len(t.Causes) > 0 && !t.Causes[0].OnlyFailed() && !t.Causes[0].Quiet:
		w.markFailed(&t.Causes[0], state.Causes[0])
	case found:
		t.Causes, t.at = state.Causes, time.Now()
	case time.Since(t.at) > settled && (!state.Ends() || !t.hasFailed()):
		t.Causes = nil
	}
}

// saveLogs reads the logs of containers that have ended, before Helm deletes their pods.
func (w *Watch) saveLogs(state explain.State) {
	maxAge := calm
	if state.Ends() {
		maxAge = 0
	}
	for i, c := range state.Causes {
		if c.Kind.Crash {
			w.x.AttachLog(&state.Causes[i], maxAge)
		}
	}
}

// markFailed keeps what a Job's pods told, now that they have gone and the Job has failed.
func (w *Watch) markFailed(known *explain.Cause, failure explain.Cause) {
	if known.Failed {
		return
	}
	known.Failed, known.Passes, known.Container = true, explain.ByItself, nil
	if w.deploy.Patience == 0 { // else it is we who have given the Job its deadline
		known.Detail = append(slices.Clip(known.Detail), failure.Detail[0])
	}
}

// causes returns those of all troubles.
func (w *Watch) causes() []explain.Cause {
	var all []explain.Cause
	for _, t := range w.troubles {
		all = append(all, t.Causes...)
	}
	return explain.Ranked(all)
}

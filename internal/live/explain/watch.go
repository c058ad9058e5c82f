package explain

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/live/record"
)

const (
	// settled is how long a cause must last before it is printed. Many pass at once, and a
	// failure that ends the run is told by the summary.
	settled = 2 * time.Second
	// slow is the same for what any start may show: a failing probe, a container at work, an address on its way.
	slow = 3500 * time.Millisecond
	// calm is the least time between two lines of a hook's log.
	calm = 10 * time.Second
	// mostTold is how many causes are printed during a run.
	mostTold = 4
)

// A Deploy tells a [Watch] what Helm has been asked for.
type Deploy struct {
	Event   hooks.Event // the first
	NoHooks bool
	// Waits is set if the workloads are waited for, by these rules.
	Waits bool
	Rules ready.Rules
	// Patience is how long a cause that needs a person may last, or 0 for ever.
	Patience time.Duration
	// Previous returns the revision before this one, or nil.
	Previous func() *record.Revision

	Say func(lines ...string)
	// Progress shows what is awaited. It may be nil.
	Progress func(string)
}

// A Watch gives the account of a running deploy. Nothing that goes wrong in it ends the deploy.
type Watch struct {
	setting  Setting
	deploy   Deploy
	shown    chan *record.Revision
	hopeless chan Cause
	stop     context.CancelFunc // ends the account
	close    context.CancelFunc // ends the view
	running  sync.WaitGroup
	view     *view

	// The rest belongs to the goroutine of the account, and after that to the summary.
	x        *examiner
	began    time.Time
	troubles []*trouble
	seen     map[string]*sighting
	told     int
	blind    map[string]bool
	atWork   map[work]bool // at the last look
	awaited  struct {
		what  string
		since time.Time
	}
}

// A trouble is the last that was known of a subject that is not ready. It outlasts the subject's pods.
type trouble struct {
	subject *subject
	state
	at time.Time // of its causes
}

// A sighting is the history of one cause.
type sighting struct {
	first, last, toldAt time.Time
	line                string // of the log, as last printed
	hopelessSince       time.Time
	restarts            int32 // at that time
}

// NewWatch starts an account. It reads nothing until it is shown a revision that has something to wait for.
func NewWatch(setting Setting, deploy Deploy) *Watch {
	w := &Watch{
		setting: setting, deploy: deploy, shown: make(chan *record.Revision, 1), hopeless: make(chan Cause, 1),
		seen: map[string]*sighting{}, blind: map[string]bool{},
	}
	viewing, closeView := context.WithCancel(context.Background())
	accounting, stop := context.WithCancel(viewing)
	w.view, w.close, w.stop = newView(viewing, setting.Cluster), closeView, stop
	w.view.changed = make(chan struct{}, 1)
	w.running.Go(func() {
		defer w.survive()
		w.account(accounting)
	})
	return w
}

func (w *Watch) survive() {
	if fault := recover(); fault != nil {
		w.deploy.Say(fmt.Sprint("warning: a fault in hookorder has ended its explanations, and nothing else: ", fault))
	}
}

// Show tells of the record as Helm has just written it. One goroutine may call it.
func (w *Watch) Show(revision *record.Revision) {
	select {
	case <-w.shown:
	default:
	}
	w.shown <- revision
}

// Hopeless gets a cause that has outlasted the patience.
func (w *Watch) Hopeless() <-chan Cause { return w.hopeless }

// Close ends the account and all its requests.
func (w *Watch) Close() {
	w.close()
	w.running.Wait()
	w.view.followers.Wait()
}

func (w *Watch) account(ctx context.Context) {
	defer w.progress("")
	const tick = 500 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return
		case revision := <-w.shown:
			if !w.adopt(revision) {
				return
			}
		case <-w.view.changed:
		case <-time.After(tick):
		}
		if w.x == nil {
			continue
		}
		start := time.Now()
		w.look(false)
		w.tell()
		w.judge()
		kube.Sleep(ctx, min(max(20*time.Millisecond, 4*time.Since(start)), tick)) // however fast 500 pods change
	}
}

// adopt takes a new state of the record, and reports whether Helm is still at its first command.
// What it does after a failure, such as a rollback, would hide the cause.
func (w *Watch) adopt(revision *record.Revision) bool {
	if w.x == nil {
		x, err := newExaminer(w.setting, w.view, revision, w.deploy.Previous)
		if err != nil {
			return false
		}
		w.x, w.began, w.view.concerns = x, time.Now(), concerns(x.release)
	}
	if w.deploy.Event != hooks.PreDelete && revision.Info.Status == release.StatusUninstalling {
		return false
	}
	if before, now := w.x.revision.Current(), revision.Current(); before != nil && now != nil && before.Name == now.Name && !before.LastRun.StartedAt.Equal(now.LastRun.StartedAt) {
		w.x.afterObjects = true // it has run before them too
	}
	w.x.revision = revision
	return revision.Info.Status.IsPending() || w.deploy.Event == hooks.PreDelete
}

// look examines what Helm is waiting for now.
func (w *Watch) look(last bool) {
	x := w.x
	pre, current := w.deploy.Event, x.revision.Current()
	if s := x.hookSubject(current); s != nil && (pre != hooks.PreDelete || x.revision.Info.Status == release.StatusUninstalling) {
		st := x.examine(s)
		if w.note(s, st); !st.ready && !st.gone || w.troubleOf(s) != nil && !x.revision.Succeeded(current) && w.troubleOf(s).failed() {
			w.troubles = slices.DeleteFunc(w.troubles, func(t *trouble) bool { return t.subject.ref != s.ref })
			w.await(fmt.Sprintf("%s (%s hook)", s.ref, s.hook))
			return
		}
	}
	hooksLeft := !w.deploy.NoHooks && slices.ContainsFunc(x.revision.Hooks, func(hook *release.Hook) bool { return record.RunsAt(hook, pre) && !x.revision.Ran(hook) })
	// A release that is ready at once is not worth a watch.
	if !w.deploy.Waits || hooksLeft || pre == hooks.PreDelete || time.Since(w.began) < time.Second && !last {
		w.await("")
		return
	}
	var unready []string
	for _, s := range x.ordinary() {
		if !w.waitsFor(s) {
			continue
		}
		st := x.examine(s)
		if s.ref.Type == kube.Job && !w.holdsHelmUp(s) { // without --wait-for-jobs, Helm 4 minds only one that has failed
			st = state{ready: true}
		}
		if w.note(s, st); !st.ready && !st.gone {
			unready = append(unready, s.ref.String())
		}
	}
	w.await(some(unready))
}

// waitsFor reports whether a subject can hold Helm up, or fail it.
func (w *Watch) waitsFor(s *subject) bool {
	rules := w.deploy.Rules
	return rules.Awaits(s.ref.Type) && (s.ref.Type != kube.Service || !rules.ByStatus) // Helm 4 needs no address
}

func (w *Watch) troubleOf(s *subject) *trouble {
	if i := slices.IndexFunc(w.troubles, func(t *trouble) bool { return t.subject.ref == s.ref }); i >= 0 {
		return w.troubles[i]
	}
	return nil
}

func (t *trouble) failed() bool {
	return len(t.causes) > 0 && (t.causes[0].failed || t.causes[0].Reason == Exited)
}

// note keeps a subject's state. The log of a container that has ended is read at once, before Helm deletes its pod.
func (w *Watch) note(s *subject, st state) {
	t := w.troubleOf(s)
	switch {
	case st.ready:
		w.troubles = slices.DeleteFunc(w.troubles, func(other *trouble) bool { return other == t })
		return
	case st.gone:
		return
	case t == nil:
		t = &trouble{subject: s}
		w.troubles = append(w.troubles, t)
	}
	t.waiting = st.waiting
	for i := range st.causes {
		if c := &st.causes[i]; c.Reason == Exited && (slices.Index(w.troubles, t) < mostTold || s.hook != "") {
			w.x.attachLog(c, map[bool]time.Duration{false: calm}[s.awaitsEnd()])
		}
	}
	switch {
	case len(st.causes) > 0 && st.causes[0].Reason == Failed && len(t.causes) > 0 && t.causes[0].Reason != Failed: // its pods, which told more, have gone
		if c := &t.causes[0]; !c.failed {
			c.failed, c.outlook, c.container = true, mayPass, nil
			if w.deploy.Patience == 0 {
				c.Detail = append(slices.Clip(c.Detail), st.causes[0].Detail...)
			}
		}
	case len(st.causes) > 0:
		t.causes, t.at = st.causes, time.Now()
	case time.Since(t.at) > settled && !s.awaitsEnd() || !t.failed() && time.Since(t.at) > settled:
		t.causes = nil
	}
}

// tell prints each cause that has settled, once.
func (w *Watch) tell() {
	now := time.Now()
	for _, c := range w.causes() {
		seen := w.seen[c.key]
		if seen == nil {
			seen = &sighting{first: now}
			w.seen[c.key] = seen
		} else if now.Sub(seen.last) > 2*settled+calm { // it had gone, and is back
			seen.first, seen.hopelessSince = now, time.Time{}
		}
		seen.last = now
		wait := map[bool]time.Duration{true: slow, false: settled}[slices.Contains([]Reason{Probe, Running, Address, Unready}, c.Reason)]
		if now.Sub(seen.first) < wait || c.failed || now.Sub(w.troubleOf(c.subject).at) > settled/2 {
			continue
		}
		if c.Reason == Running {
			w.tellRunning(c, seen)
		} else if seen.toldAt.IsZero() {
			seen.toldAt = now
			w.tellOnce(c)
		}
	}
	if len(w.troubles) > 0 || time.Since(w.began) > settled {
		w.tellBlindness()
	}
}

func (w *Watch) tellBlindness() {
	for line := w.view.blindness(w.blind); line != ""; line = w.view.blindness(w.blind) {
		w.deploy.Say("note: " + line)
	}
}

func (w *Watch) tellOnce(c Cause) {
	if w.told++; w.told > mostTold {
		if w.told == mostTold+1 {
			w.deploy.Say("more is in trouble. To see it all: hookorder why " + w.x.revision.Name + " " + w.setting.Command.Place(w.x.revision.Namespace))
		}
		return
	}
	if c.Reason == Exited {
		w.x.attachLog(&c, calm)
	}
	w.deploy.Say(append(brief(c, w.told > 1).Lines(), w.x.unstartedHook(c)...)...)
}

// tellRunning shows a container's latest line when that has changed.
func (w *Watch) tellRunning(c Cause, seen *sighting) {
	first := seen.toldAt.IsZero()
	if !first && (time.Since(seen.toldAt) < calm || c.Hook == "") {
		return
	}
	log := w.x.attachLog(&c, calm/2)
	if c.Log = nil; log.last != "" {
		c.Log = []string{log.last}
	}
	if !first && log.last == seen.line {
		return
	} else if seen.toldAt, seen.line = time.Now(), log.last; first {
		w.tellOnce(c)
	} else {
		w.deploy.Say(c.Object + " | " + log.last)
	}
}

// causes returns those of all troubles, what others may follow from first. A claim that holds up a pod is not told twice.
func (w *Watch) causes() []Cause {
	var all []Cause
	for _, t := range w.troubles {
		all = append(all, t.causes...)
	}
	return ranked(all)
}

func ranked(all []Cause) []Cause {
	held := map[string]bool{}
	for _, c := range all {
		for _, object := range c.related {
			held[object] = held[object] || object != c.Object
		}
	}
	all = slices.DeleteFunc(all, func(c Cause) bool { return held[c.Object] })
	rank := func(c Cause) int { return slices.Index([]Reason{Exited, Probe, Running, Unready, Address}, c.Reason) }
	slices.SortStableFunc(all, func(a, b Cause) int { return rank(a) - rank(b) })
	return all
}

// brief shortens the log of a cause that is not the first.
func brief(c Cause, later bool) Cause {
	const few = 5
	if later {
		c.Log = c.Log[max(0, len(c.Log)-few):]
	}
	return c
}

func (w *Watch) await(what string) {
	if (what == "") != (w.awaited.what == "") || w.awaited.what != what && len(w.troubles) == 1 && w.troubles[0].subject.hook != "" {
		w.awaited.since = time.Now()
	}
	if w.awaited.what = what; what == "" || time.Since(w.began) < time.Second {
		w.progress("")
	} else {
		w.progress(fmt.Sprintf("waiting %s for %s", time.Since(w.awaited.since).Truncate(time.Second), what))
	}
}

func (w *Watch) progress(line string) {
	if w.deploy.Progress != nil {
		w.deploy.Progress(line)
	}
}

package check

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var leftoverHook = Rule{
	Name:      "leftover-hook",
	Severity:  Warning,
	Summary:   "A role, binding, account, webhook, workload or Secret is a hook that uninstall leaves behind.",
	Help:      "Helm does not delete hooks at uninstall. Have the hook deleted when it has done its work, or make it an ordinary object.",
	aboutHelm: true,
	run: func(p *pass) {
		later := sync.OnceValue(p.laterUses)
		var running []*graph.Node
		for _, n := range p.Nodes {
			hook, runs := p.Hook(n), n.KeepsRunning()
			if !n.Key.IsAccess() && !n.IsWebhook() && !n.Is(graph.Secret) && !runs || hook.Ordinary() || hook.Dropped() || hook.Deletes(hooks.Succeeded) || timeline.Kept(n) {
				continue
			}
			if slices.ContainsFunc(p.Twins(n), func(m *graph.Node) bool { return p.goesAtUninstall(m, hook) }) {
				continue
			}
			if runs && p.servesRelease(n) {
				if !p.ignores(n) {
					running = append(running, n)
				}
				continue
			}
			f := Finding{Object: n, Field: manifest.AnnotationField(hooks.PolicyAnnotation)}
			f.Message = "is a " + hooks.Join(hook.Events...) + " hook without the delete policy hook-succeeded: it stays in the cluster after uninstall"
			events, byWorkload := later()[n].events, later()[n].workload
			switch {
			case n.Is(graph.Secret):
				f.Severity, f.Cure = Note, cure.By(cure.Provided{Condition: "it is meant to stay", Action: annotating(n, timeline.ResourcePolicyAnnotation, "keep")})
			case n.IsWebhook():
				f.Message, f.Cure = f.Message+", and is still called when its server has gone", cure.InChart(p.makeOrdinary(n)...)
			case byWorkload, p.servesRelease(n) && (!later()[n].byHook || later()[n].byOthers):
				f.Cure = cure.InChart(p.makeOrdinary(n)...)
			case len(events) > 0:
				f.Cure = cure.InChart(annotating(n, hooks.EventAnnotation, hooks.Join(timeline.Union(hook.Events, events)...), hooks.PolicyAnnotation, transientPolicy))
			default:
				f.Cure = cure.InChart(annotating(n, hooks.PolicyAnnotation, transientPolicy))
			}
			f.Message += "."
			p.report(f)
		}
		p.leftRunning(running)
	},
}

// leftRunning reports the workloads that are hooks. One finding stands for all, of which a chart may have dozens.
func (p *pass) leftRunning(workloads []*graph.Node) {
	if len(workloads) == 0 {
		return
	}
	n, others := workloads[0], workloads[1:]
	p.report(Finding{
		Object: n, Alike: others, Field: manifest.AnnotationField(hooks.PolicyAnnotation), Cure: cure.InChart(p.makeOrdinary(n, others...)...),
		Message: "is a " + hooks.Join(p.Hook(n).Events...) + " hook: it goes on running after uninstall." + alsoFor(others),
	})
}

// servesRelease reports whether a hook may be meant to be there while the release lives.
func (p *pass) servesRelease(n *graph.Node) bool {
	return p.Hook(n).RunsAt(hooks.PreInstall, hooks.PostInstall, hooks.PreUpgrade, hooks.PostUpgrade) && !p.HasOrdinaryTwin(n)
}

// makeOrdinary is the cure for a hook that has to last. Helm refuses to adopt the live object unasked.
func (p *pass) makeOrdinary(n *graph.Node, alike ...*graph.Node) []cure.Action {
	steps := []cure.Action{cure.MakeOrdinary{Objects: append([]manifest.ID{n.ID()}, idsOf(alike)...)}, cure.TakeOwnership{}}
	if p.earlyUsers == nil {
		p.earlyUsers = map[*graph.Node]*graph.Node{}
		for _, need := range slices.Concat(p.Needs(timeline.Phase(hooks.PreInstall), nil), p.Needs(timeline.Phase(hooks.PostDelete), nil)) {
			if !p.Outlives(need.Pod) || len(need.Pod.Pods) == 0 {
				p.earlyUsers[need.Node] = cmp.Or(p.earlyUsers[need.Node], need.Pod)
			}
		}
	}
	switch user := p.earlyUsers[n]; {
	case user != nil && n.Key.Stateless():
		return append(steps, cure.Advice("give "+user.String()+" a hook of its own, under another name"))
	case user != nil:
		return append(steps, cure.Provided{Condition: user.String() + " needs it first", Action: cure.StandIn{}})
	case n.Is(graph.StatefulSet) && p.Hook(n).RunsAt(hooks.PreInstall):
		return append(steps, cure.Provided{Condition: "a hook connects to it", Action: cure.StandIn{Fix: "early-database"}})
	}
	return steps
}

// goesAtUninstall reports whether an object of the same name takes the hook with it.
func (p *pass) goesAtUninstall(twin *graph.Node, hook hooks.Hook) bool {
	other := p.Hook(twin)
	return !hook.RunsAt(hooks.PostDelete) && (other.Ordinary() || other.RunsAt(hooks.PreDelete, hooks.PostDelete) && other.Deletes(hooks.Succeeded))
}

// A laterUse is what relies on a hook's having stayed.
type laterUse struct {
	events   []hooks.Event // whose pods use it, though it is no hook of theirs
	workload bool
	byHook   bool // a hook pod needs it, at whatever event
	byOthers bool // it gives rights to someone who is no hook pod
}

func (p *pass) laterUses() map[*graph.Node]laterUse {
	uses := map[*graph.Node]laterUse{}
	for n := range p.HeldBy(func(n *graph.Node) bool { return p.Ordinary(n) || p.Outlives(n) }) {
		uses[n] = laterUse{workload: true}
	}
	for _, n := range p.grantingOthers() {
		use := uses[n]
		use.byOthers = true
		uses[n] = use
	}
	for _, event := range hooks.Events() {
		for _, need := range p.Needs(timeline.Phase(event), nil) {
			use := uses[need.Node]
			if use.byHook = true; !need.Late && !p.Hook(need.Node).RunsAt(event) {
				use.events = timeline.Union(use.events, []hooks.Event{event})
				// At that event it would have to come before its pod too.
				use.workload = use.workload || p.Turn(need.Node).Compare(p.Turn(need.Pod)) > 0
			}
			uses[need.Node] = use
		}
	}
	return uses
}

// grantingOthers returns the bindings and roles that give rights beyond the accounts of hook pods.
func (p *pass) grantingOthers() []*graph.Node {
	ofHooks := map[string]bool{}
	for _, n := range p.Nodes {
		for _, pod := range n.Pods {
			if !p.Ordinary(n) {
				ofHooks[pod.Account.To.Key.Name] = true
			}
		}
	}
	var found []*graph.Node
	for _, n := range p.Nodes {
		switch {
		case n.Is(graph.ClusterRole):
			for label := range n.Get("metadata", "labels").Entries() {
				if strings.Contains(label, "aggregate-to") {
					found = append(found, n)
				}
			}
		case n.Class() == graph.Bindings && slices.ContainsFunc(n.Get("subjects").Items(), func(subject manifest.Value) bool {
			return subject.Get("kind").Text() != graph.ServiceAccount.Kind || !ofHooks[subject.Get("name").Text()]
		}):
			found = append(found, n)
			for _, ref := range n.Refs {
				found = append(found, ref.To.Nodes...)
			}
		}
	}
	return found
}

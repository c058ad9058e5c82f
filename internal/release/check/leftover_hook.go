package check

import (
	"slices"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var leftoverHook = Rule{
	Name:      "leftover-hook",
	Severity:  Warning,
	Summary:   "A role, binding, account, webhook or Secret is a hook that uninstall leaves behind.",
	Help:      "Helm does not delete hooks at uninstall. Have the hook deleted when it has done its work, or make it an ordinary object.",
	aboutHelm: true,
	run: func(p *pass) {
		later := sync.OnceValue(p.laterUses)
		for _, n := range p.Nodes {
			hook := p.Hook(n)
			if !n.Key.IsAccess() && !n.IsWebhook() && !n.Is(graph.Secret) || hook.Ordinary() || hook.Dropped() || hook.Deletes(hooks.Succeeded) || timeline.Kept(n) {
				continue
			}
			if slices.ContainsFunc(p.Twins(n), func(m *graph.Node) bool { return p.goesAtUninstall(m, hook) }) {
				continue
			}
			f := Finding{Object: n, Field: manifest.AnnotationField(hooks.PolicyAnnotation)}
			f.Message = "is a " + hooks.Join(hook.Events...) + " hook without the delete policy hook-succeeded: it stays in the cluster after uninstall"
			events, byWorkload := later()[n].events, later()[n].workload
			switch {
			case n.Is(graph.Secret):
				f.Severity, f.Fix = Note, "if it is meant to stay, "+annotating(n, timeline.ResourcePolicyAnnotation, "keep")
			case n.IsWebhook():
				f.Message, f.Fix = f.Message+", and is still called when its server has gone", either("", p.makeOrdinary(n))
			case byWorkload:
				f.Fix = either("", p.makeOrdinary(n))
			case len(events) > 0:
				f.Fix = either("", annotating(n, hooks.EventAnnotation, hooks.Join(timeline.Union(hook.Events, events)...), hooks.PolicyAnnotation, transientPolicy))
			default:
				f.Fix = either("", annotating(n, hooks.PolicyAnnotation, transientPolicy))
			}
			f.Message += "."
			p.report(f)
		}
	},
}

// makeOrdinary is the cure for a hook that has to last. Helm refuses to adopt the live object unasked.
func (p *pass) makeOrdinary(n *graph.Node) string {
	cure := "remove the hook annotations of " + n.String() + "; upgrade each live release once with --take-ownership"
	for _, event := range []hooks.Event{hooks.PreInstall, hooks.PostDelete} {
		needs := p.Needs(timeline.Phase(event), nil)
		if i := slices.IndexFunc(needs, func(need timeline.Need) bool { return need.Node == n }); i >= 0 {
			return cure + "; give " + needs[i].Pod.String() + " a hook of its own, under another name"
		}
	}
	return cure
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
}

func (p *pass) laterUses() map[*graph.Node]laterUse {
	uses := map[*graph.Node]laterUse{}
	for n := range p.HeldBy(func(n *graph.Node) bool { return p.Ordinary(n) || p.Outlives(n) }) {
		uses[n] = laterUse{workload: true}
	}
	for _, event := range hooks.Events() {
		for _, need := range p.Needs(timeline.Phase(event), nil) {
			if use := uses[need.Node]; !need.Late && !p.Hook(need.Node).RunsAt(event) {
				use.events = timeline.Union(use.events, []hooks.Event{event})
				// At that event it would have to come before its pod too.
				use.workload = use.workload || p.Turn(need.Node).Compare(p.Turn(need.Pod)) > 0
				uses[need.Node] = use
			}
		}
	}
	return uses
}

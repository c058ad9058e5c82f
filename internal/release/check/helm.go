package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
)

// helm is Helm 3 or 4.
type helm struct{}

const (
	podsCannotStart = "its pods cannot start without it"
	addEarlier      = cure.Advice("add what is new one upgrade before the hook relies on it")
)

func (helm) timeline(chart *timeline.Helm) timeline.Timeline { return chart }

func (helm) version(rule Rule) func(*pass) { return rule.run }

func (helm) providesAccounts() bool { return false }

func (helm) refusesRepeats(i installer.Installer) bool { return !i.Can(installer.AppliesServerSide) }

func (helm) refusals(*pass, *graph.Node) {}

func (helm) hang(need timeline.Need) string {
	if !need.Pod.Awaited() {
		return podsCannotStart
	}
	command := map[hooks.Event]string{
		hooks.PreInstall: "install", hooks.PostInstall: "install", hooks.Test: "test",
		hooks.PreUpgrade: "upgrade", hooks.PostUpgrade: "upgrade", hooks.PreRollback: "rollback",
		hooks.PostRollback: "rollback", hooks.PreDelete: "uninstall", hooks.PostDelete: "uninstall",
	}
	return "the " + command[hooks.Event(need.Phase)] + " times out"
}

func (helm) whyLate(p *pass, need timeline.Need) string {
	n, event := need.Node, hooks.Event(need.Phase)
	switch hook := p.Hook(n); {
	case hook.Dropped():
		return "Helm drops for its unknown event"
	case hook.RunsAt(event):
		return fmt.Sprintf("Helm creates later (weight %d against %d; a tie goes by name)", hook.Weight, p.Hook(need.Pod).Weight)
	case !hook.Ordinary() && p.Previous != nil && event == hooks.PreUpgrade && p.Previous.Hookless():
		return "is a " + hooks.Join(hook.Events...) + " hook that the previous revision lacks"
	case !hook.Ordinary():
		return "exists only as a " + hooks.Join(hook.Events...) + " hook"
	case event == hooks.PostDelete:
		return "Helm has deleted by then"
	case p.DeletingTwin(n, need.Phase) != nil:
		return "Helm has deleted with the " + hooks.Join(p.Hook(p.DeletingTwin(n, need.Phase)).Events...) + " hook of the same name"
	case event == hooks.PreUpgrade:
		return "is new in this revision, and Helm creates only after the hooks"
	default:
		return "Helm creates only after the hooks"
	}
}

func (helm) whenLate(p *pass, need timeline.Need) (string, bool) {
	plain := p.Ordinary(need.Node) && p.DeletingTwin(need.Node, need.Phase) == nil
	switch hooks.Event(need.Phase) {
	case hooks.PreInstall:
		return "before Helm creates what it needs", plain
	case hooks.PreUpgrade:
		return "before Helm creates what is new in this revision", plain
	case hooks.PostDelete:
		return "after Helm has deleted what it needs", plain
	}
	return "at " + string(need.Phase) + " without what it needs", false
}

func (h helm) cureLate(p *pass, needs []timeline.Need) *cure.Cure {
	pod, event := needs[0].Pod, hooks.Event(needs[0].Phase)
	all := func(holds func(timeline.Need) bool) bool {
		return !slices.ContainsFunc(needs, func(need timeline.Need) bool { return !holds(need) })
	}
	for _, need := range needs {
		if p.Hook(need.Node).Dropped() {
			return advise("correct the " + hooks.EventAnnotation + " annotation of " + need.Node.String())
		} else if event != hooks.PostDelete && p.Ordinary(need.Node) && p.DeletingTwin(need.Node, need.Phase) != nil {
			return advise("remove the hook that has the name of " + need.Node.String() + ", or give it another")
		}
	}
	copyable := func(need timeline.Need) bool { return p.Copyable(need.Node, event) && event != hooks.PreUpgrade }
	copiedAlready := p.options.Repaired && p.can(installer.AdoptsCopies)
	var ways []cure.Action
	switch {
	case all(p.StandInServes):
		ways = append(ways, cure.StandIn{})
	case !copiedAlready && all(func(need timeline.Need) bool {
		return copyable(need) || (p.Hook(need.Node).RunsAt(event) && p.Movable(need.Node))
	}):
		ways = append(ways, cure.PostRenderer{})
	}
	if all(p.Patchable) {
		ways = append(ways, cure.Patch{})
	}
	switch {
	case all(func(need timeline.Need) bool { return !p.Ordinary(need.Node) || (copyable(need) && !p.Outlives(pod)) }):
		return cure.By(ways...).OrInChart(h.bringForward(p, needs)...)
	case event == hooks.PreUpgrade:
		return cure.By(ways...).OrInChart(addEarlier)
	default:
		return cure.By(ways...).OrInChart(h.postpone(p, needs)...)
	}
}

// bringForward is the recipe that has hooks provide all that a pod needs, just ahead of it.
// An ordinary object gets a copy: made a hook itself, it would be deleted by the next upgrade.
// The copy has a name of its own, or Argo CD would delete the original with it. The pod
// then uses that name at each of its events, so the copy runs at all of them.
func (helm) bringForward(p *pass, needs []timeline.Need) []cure.Action {
	nodes, _ := timeline.Causes(needs)
	pod, event := needs[0].Pod, hooks.Event(needs[0].Phase)
	weights := weight.Scale{Order: p.Options, PartsFirst: true}.Weigh(nodes).Below(weight.Deadline(p.Helm, needs))
	var r recipe
	for _, n := range graph.ByClass(nodes) {
		switch hook := p.Hook(n); {
		case hook.Ordinary():
			r.annotateCopy(n, hooks.EventAnnotation, hooks.Join(p.Hook(pod).Events...),
				hooks.WeightAnnotation, strconv.Itoa(weights[n]), hooks.PolicyAnnotation, transientPolicy)
		case hook.RunsAt(event):
			r.annotate(n, hooks.WeightAnnotation, strconv.Itoa(weights[n]))
		default:
			r.annotate(n, hooks.EventAnnotation, hooks.Join(timeline.Union(hook.Events, []hooks.Event{event})...),
				hooks.WeightAnnotation, strconv.Itoa(min(weights[n], hook.Weight)))
		}
	}
	if !slices.ContainsFunc(nodes, p.Ordinary) {
		return r.steps()
	}
	users, named := []*graph.Node{pod}, map[*graph.Node]bool{pod: true}
	for _, need := range needs {
		for _, n := range append(p.hookBindingsOf(need.Node), need.Ref.From) {
			if n != nil && !p.Ordinary(n) && !named[n] {
				users, named[n] = append(users, n), true
			}
		}
	}
	return append(r.steps(), cure.UseCopies{In: idsOf(users)})
}

// hookBindingsOf returns the hooks that give rights to an ordinary account by its name.
func (p *pass) hookBindingsOf(account *graph.Node) []*graph.Node {
	if p.hookBindings == nil {
		p.hookBindings = map[*graph.Node][]*graph.Node{}
		for _, n := range p.Nodes {
			for _, subject := range n.Subjects() {
				for _, bound := range p.Accounts(subject) {
					if !p.Ordinary(n) && p.Ordinary(bound) {
						p.hookBindings[bound] = append(p.hookBindings[bound], n)
					}
				}
			}
		}
	}
	return slices.Clip(p.hookBindings[account])
}

// postpone is the recipe that runs a pod while the ordinary objects exist. The
// hooks that it needs go along, as do those that miss the same Namespace or CRD.
func (helm) postpone(p *pass, needs []timeline.Need) []cure.Action {
	pod, from, to := needs[0].Pod, hooks.Event(needs[0].Phase), hooks.PostInstall
	if from == hooks.PostDelete {
		to = hooks.PreDelete
	}
	missed, _ := timeline.Causes(needs)
	var r recipe
	done := map[*graph.Node]bool{}
	move := func(n *graph.Node, stays bool) {
		if !done[n] {
			events := p.Hook(n).Events
			if !stays {
				events = without(events, from)
			}
			r.annotate(n, hooks.EventAnnotation, hooks.Join(timeline.Union(events, []hooks.Event{to})...))
		}
		done[n] = true
	}
	move(pod, false)
	for _, n := range missed {
		if n.Class() == graph.Foundations {
			for _, user := range p.HooksAt(from) {
				if slices.ContainsFunc(user.Refs, func(ref graph.Ref) bool { return slices.Contains(ref.To.Nodes, n) }) {
					move(user, false)
				}
			}
		}
	}
	for _, need := range p.NeedsOf(pod, timeline.Phase(from)) {
		if hook := p.Hook(need.Node); hook.RunsAt(from) && hook.Deletes(hooks.Succeeded) && !p.HasOrdinaryTwin(need.Node) {
			move(need.Node, true)
		}
	}
	return r.steps()
}

func without(events []hooks.Event, event hooks.Event) []hooks.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e hooks.Event) bool { return e == event })
}

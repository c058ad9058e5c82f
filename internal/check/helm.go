package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/timeline"
)

// Helm is Helm 3 or 4.
var Helm Installer = helm{}

type helm struct{}

const podsCannotStart = "its pods cannot start without it"

func (helm) timeline(chart *timeline.Helm) timeline.Timeline { return chart }

func (helm) version(rule Rule) func(*pass) { return rule.run }

func (helm) providesAccounts() bool { return false }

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
	return "the " + command[hooks.Event(need.Phase)] + " will time out"
}

func (helm) whyLate(p *pass, need timeline.Need) (why, fix string) {
	n, event := need.Node, hooks.Event(need.Phase)
	const (
		standIn      = "put `hookorder` in front of your helm command"
		postRenderer = "install with --post-renderer hookorder (Helm 4) or through `hookorder chart` (Helm 3)"
	)
	route := ""
	switch hook := p.Hook(n); {
	case hook.Dropped():
		return "Helm drops for its unknown event", "correct its " + hooks.EventAnnotation + " annotation"
	case hook.RunsAt(event):
		podWeight := p.Hook(need.Pod).Weight
		why = fmt.Sprintf("Helm creates later (weight %d against %d; a tie goes by name)", hook.Weight, podWeight)
		if fix = fmt.Sprintf("give %s a weight below %d", n, podWeight); p.Movable(n) {
			route = postRenderer
		}
	case !hook.Ordinary():
		why = "exists only as a " + hooks.Join(hook.Events...) + " hook"
		if fix = fmt.Sprintf("add %s to the events of %s", event, n); p.Repeatable(n) {
			route = postRenderer
		}
	case event != hooks.PostDelete && p.DeletingTwin(n, need.Phase) != nil:
		twin := p.Hook(p.DeletingTwin(n, need.Phase))
		return "Helm has deleted with the " + hooks.Join(twin.Events...) + " hook of the same name", "remove that hook, or give it another name"
	default:
		other := hooks.PostInstall
		if why = "Helm creates only after the hooks"; event == hooks.PostDelete {
			why, other = "Helm has deleted by then", hooks.PreDelete
		}
		fix = fmt.Sprintf("run the %s at %s, or manage %s outside the release", need.Pod.Kind, other, n)
		if p.Copyable(n, event) {
			route, fix = postRenderer, fmt.Sprintf("give the %s a hook %s of its own", need.Pod.Kind, n.Kind)
		}
	}
	if p.CreatableEarly(need) || p.StandInEarly(need) {
		route = standIn
	}
	if route != "" {
		fix = route + ", or " + fix
	}
	return why, fix
}

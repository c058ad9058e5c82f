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

func (helm) timeline(chart *timeline.Helm) timeline.Timeline { return chart }

func (helm) providesAccounts() bool { return false }

func (helm) refusals(*pass, *graph.Node) {}

func (helm) hang(phase timeline.Phase) string {
	command := map[hooks.Event]string{
		hooks.PreInstall: "install", hooks.PostInstall: "install", hooks.Test: "test",
		hooks.PreUpgrade: "upgrade", hooks.PostUpgrade: "upgrade", hooks.PreRollback: "rollback",
		hooks.PostRollback: "rollback", hooks.PreDelete: "uninstall", hooks.PostDelete: "uninstall",
	}
	return "the " + command[hooks.Event(phase)] + " will time out"
}

func (helm) whyLate(p *pass, need timeline.Need) (why, fix string) {
	const repair = "install with --post-renderer hookorder (Helm 4) or through `hookorder chart` (Helm 3), or "
	n, event := need.Node, hooks.Event(need.Phase)
	var repairable bool
	switch hook := p.Hook(n); {
	case hook.Dropped():
		return "Helm drops for its unknown event", "correct its " + hooks.EventAnnotation + " annotation"
	case hook.RunsAt(event):
		podWeight := p.Hook(need.Pod).Weight
		why = fmt.Sprintf("Helm creates later (weight %d against %d; a tie goes by name)", hook.Weight, podWeight)
		fix, repairable = fmt.Sprintf("give %s a weight below %d", n, podWeight), p.Movable(n)
	case !hook.Ordinary():
		why = "exists only as a " + hooks.Join(hook.Events...) + " hook"
		fix, repairable = fmt.Sprintf("add %s to the events of %s", event, n), p.Repeatable(n)
	case event != hooks.PostDelete && p.DeletingTwin(n, need.Phase) != nil:
		twin := p.Hook(p.DeletingTwin(n, need.Phase))
		return "Helm has deleted with the " + hooks.Join(twin.Events...) + " hook of the same name", "remove that hook, or give it another name"
	default:
		why = "Helm creates only after the hooks"
		fix, repairable = fmt.Sprintf("give the %s a hook %s of its own", need.Pod.Kind, n.Kind), p.Copyable(n, event)
		other := hooks.PostInstall
		if event == hooks.PostDelete {
			why, other = "Helm has deleted by then", hooks.PreDelete
		}
		if !repairable {
			fix = fmt.Sprintf("no copy can safely stand in for it: run the %s at %s, or manage %s outside the release", need.Pod.Kind, other, n)
		} else if event == hooks.PreInstall && (timeline.Kept(n) || p.Outlives(need.Pod)) {
			return why, fix + "; hookorder repairs this only with a lasting copy, under Helm 4's server-side apply"
		}
	}
	if repairable {
		fix = repair + fix
	}
	return why, fix
}

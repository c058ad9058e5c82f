package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/plan"
)

var lateDependency = Rule{
	Name:      "late-dependency",
	Severity:  Error,
	Summary:   "A hook pod needs something of the release that does not exist yet, or any more.",
	aboutHelm: true,
	run: func(p *pass) {
		reported := map[[2]*graph.Node]bool{}
		for _, event := range hooks.Events() {
			for _, need := range p.Needs(event) {
				pair := [2]*graph.Node{need.Pod, need.Node}
				if !need.Late || reported[pair] {
					continue
				}
				reported[pair] = true
				f := Finding{Object: need.Pod, other: need.Node}
				if need.Ref.From == need.Pod {
					f.Field = need.Ref.Field
				}
				why, fix := p.whyLate(need)
				f.Message, f.Fix = fmt.Sprintf("runs at %s %s, which %s: %s.", event, howNeeded(need), why, consequence(need)), fix
				p.report(f)
			}
		}
	},
}

func howNeeded(need plan.Need) string {
	switch {
	case need.Ref.From != need.Pod:
		return fmt.Sprintf("and needs %s (%s of %s)", need.Node, need.Ref.Field, need.Ref.From)
	case need.Node.Is(graph.ServiceAccount):
		return fmt.Sprintf("as %s (%s)", need.Node, need.Ref.Field)
	default:
		return fmt.Sprintf("and needs %s (%s)", need.Node, need.Ref.Field)
	}
}

func (p *pass) whyLate(need plan.Need) (why, fix string) {
	const repair = "install with --post-renderer hookorder (Helm 4) or through `hookorder chart` (Helm 3), or "
	n := need.Node
	var repairable bool
	switch hook := p.Hook(n); {
	case hook.Dropped():
		return "Helm drops for its unknown event", "correct its " + hooks.EventAnnotation + " annotation"
	case hook.RunsAt(need.Event):
		podWeight := p.Hook(need.Pod).Weight
		why = fmt.Sprintf("Helm creates later (weight %d against %d; a tie goes by name)", hook.Weight, podWeight)
		fix, repairable = fmt.Sprintf("give %s a weight below %d", n, podWeight), p.Movable(n)
	case !hook.Managed():
		why = "exists only as a " + hooks.Join(hook.Events...) + " hook"
		fix, repairable = fmt.Sprintf("add %s to the events of %s", need.Event, n), p.Repeatable(n)
	default:
		why = "Helm creates only after the hooks"
		fix, repairable = fmt.Sprintf("give the %s a hook %s of its own", need.Pod.Kind, n.Kind), p.Copyable(n, need.Event)
		other := hooks.PostInstall
		if need.Event == hooks.PostDelete {
			why, other = "Helm has deleted by then", hooks.PreDelete
		}
		if !repairable {
			fix = fmt.Sprintf("no copy can safely stand in for it: run the %s at %s, or manage %s outside the release", need.Pod.Kind, other, n)
		} else if need.Event == hooks.PreInstall && (plan.Kept(n) || p.Outlives(need.Pod)) {
			return why, fix + "; hookorder repairs this only with a lasting copy, under Helm 4's server-side apply"
		}
	}
	if repairable {
		fix = repair + fix
	}
	return why, fix
}

func consequence(need plan.Need) string {
	switch class := need.Node.Class(); {
	case need.Node.Is(graph.Namespace):
		return "the API server will refuse it"
	case class == graph.Roles || class == graph.Bindings:
		return "it will run without those rights"
	case need.Ref.Optional:
		return "it will run without it"
	case slices.Contains(need.Ref.Field, "imagePullSecrets"):
		return "a private image cannot be pulled"
	case !need.Pod.Awaited():
		return "its pods cannot start without it"
	case need.Pod.Is(graph.BarePod) && class != graph.Config && class != graph.Rest:
		return "the API server will refuse it"
	}
	command := map[hooks.Event]string{
		hooks.PreInstall: "install", hooks.PostInstall: "install", hooks.Test: "test",
		hooks.PreUpgrade: "upgrade", hooks.PostUpgrade: "upgrade", hooks.PreRollback: "rollback",
		hooks.PostRollback: "rollback", hooks.PreDelete: "uninstall", hooks.PostDelete: "uninstall",
	}
	return "the " + command[need.Event] + " will time out"
}

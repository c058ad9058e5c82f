package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

var staleConfig = Rule{
	Name:      "stale-config",
	Severity:  Note,
	Summary:   "A pre-upgrade pod uses an ordinary object, so it gets the previous revision's.",
	Help:      "Helm updates ordinary objects only after the pre-upgrade hooks. Pass --fix fresh-config, or change the object one upgrade earlier.",
	aboutHelm: true,
	run: func(p *pass) {
		if p.Previous != nil {
			p.changedSincePrevious()
			return
		}
		for _, pod := range p.Nodes {
			refs := append(p.StaleRefs(pod), p.StaleOriginals(pod)...)
			if len(refs) == 0 {
				continue
			}
			event := hooks.PreUpgrade
			if !p.Hook(pod).RunsAt(event) {
				event = hooks.PreRollback
			}
			var used, keys []string
			seen, renamable := map[graph.Key]bool{}, false
			for _, ref := range refs {
				if !seen[ref.To.Key] {
					used, keys, seen[ref.To.Key] = append(used, fmt.Sprintf("%s (%s)", ref.To.Key, ref.Field)), append(keys, ref.To.Key.String()), true
				}
				renamable = renamable || p.Renamable(ref) != nil
			}
			var ways []cure.Action
			if renamable {
				ways = append(ways, cure.Provided{Condition: "that is a Secret or ConfigMap", Action: cure.Fix("fresh-config")})
			}
			ways = append(ways, cure.Advice("add or change such an object one upgrade before the hook relies on it"))
			p.report(Finding{
				Object: pod, Field: refs[0].Field, Keys: keys, Cure: cure.By(ways...),
				Message: fmt.Sprintf("runs at %s and uses %s, which Helm updates only afterwards: it gets the previous revision's, or none if the object is new.",
					event, enumerate(used)),
			})
		}
	},
}

// changedSincePrevious is the rule where it need not guess what the upgrade changes.
func (p *pass) changedSincePrevious() {
	for _, c := range p.Changed() {
		f := Finding{Object: c.Pod, Severity: Warning, Related: c.Node, Keys: c.Keys, Cure: adviseInChart("change it one upgrade before the hook relies on it")}
		when := "updates only afterwards"
		if hook := p.Hook(c.Node); !hook.Ordinary() {
			when = "does not update before it, as a " + hooks.Join(hook.Events...) + " hook"
			f.Cure = adviseInChart("give " + c.Pod.String() + " a pre-upgrade hook of its own with these values, under another name")
		}
		f.Message = fmt.Sprintf("runs at pre-upgrade and uses %s, which this revision changes (%s) and Helm %s: it gets the previous revision's.", c.Node, enumerate(c.Keys), when)
		if c.Ref.From == c.Pod {
			if f.Field = c.Ref.Field; p.Renamable(c.Ref) != nil {
				f.Cure.Ways = []cure.Action{cure.Provided{Condition: "you use Helm 4 or `hookorder chart`", Action: cure.Fix("fresh-config")}}
			}
		}
		p.report(f)
	}
}

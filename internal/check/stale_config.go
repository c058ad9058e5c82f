package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
)

var staleConfig = Rule{
	Name:      "stale-config",
	Severity:  Note,
	Summary:   "A pre-upgrade pod uses a managed object, so it gets the previous revision's.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, pod := range p.Nodes {
			refs := p.StaleRefs(pod)
			if len(refs) == 0 {
				continue
			}
			event, fix := hooks.PreUpgrade, "add or change such an object one upgrade before the hook relies on it"
			if !p.Hook(pod).RunsAt(event) {
				event = hooks.PreRollback
			}
			var used []string
			seen, renamable := map[*graph.Referent]bool{}, false
			for _, ref := range refs {
				if !seen[ref.To] {
					used, seen[ref.To] = append(used, fmt.Sprintf("%s (%s)", ref.To.Key, ref.Field)), true
				}
				renamable = renamable || p.Renamable(ref) != nil
			}
			if renamable {
				fix = "pass --fix fresh-config for Secrets and ConfigMaps, or " + fix
			}
			p.report(Finding{
				Object: pod, Field: refs[0].Field, Fix: fix,
				Message: fmt.Sprintf("runs at %s and uses %s, which Helm updates only afterwards: it gets the previous revision's, or none if the object is new.",
					event, enumerate(used)),
			})
		}
	},
}

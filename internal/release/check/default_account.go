package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

var defaultAccount = Rule{
	Name:     "default-account",
	Severity: Note,
	Summary:  "Workloads run as the account default, and share its rights with the whole namespace.",
	Help:     "Whatever is granted to one pod that runs as default is granted to all. Give each an account of its own, or pass --fix default-account.",
	run: func(p *pass) {
		var first Finding
		fix := advise("name an account of its own in each, in place of default")
		for _, n := range p.Nodes {
			i := slices.IndexFunc(n.Pods, func(pod graph.Pod) bool { return pod.Account.To.Key.Name == "default" })
			if i < 0 || p.Hook(n).RunsAt(hooks.Test) || p.ignores(n) {
				continue
			}
			if n.Pods[i].Unnamed {
				fix = cure.By(cure.Advice("give each an account of its own"), cure.Fix("default-account"))
			}
			if first.Object == nil {
				first = Finding{Object: n, Field: n.Pods[i].Account.Field}
			} else {
				first.Alike = append(first.Alike, n)
			}
		}
		if first.Object == nil {
			return
		}
		also := ""
		if len(first.Alike) > 0 {
			also = ", like " + enumerate(namesOf(first.Alike))
		}
		first.Cure = fix
		first.Message = fmt.Sprintf("runs as the account default (%s)%s: whatever is granted to one pod that does is granted to all.", first.Field, also)
		p.report(first)
	},
}

package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var lastingHook = Rule{
	Name:      "lasting-hook",
	Severity:  Warning,
	Summary:   "An object that holds data, or that a workload uses, is a hook.",
	Help:      "Helm deletes a hook before it runs it again, and never updates it otherwise. Make it an ordinary object, and upgrade once with --take-ownership.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, n := range p.originals() {
			hook := p.Hook(n)
			if !p.servesRelease(n) || n.Is(graph.ServiceAccount) { // which is recreated-account's
				continue
			}
			user := p.WorkloadUsing(n)
			f := Finding{Object: n, Related: user, Example: user, Field: manifest.AnnotationField(hooks.EventAnnotation)}
			if f.Message = p.fateOfLasting(n, user); f.Message == "" {
				continue
			} else if n.IsClaim() && user != nil && deletedAtUpgrade(hook) {
				f.Severity = Error
			}
			f.Cure = cure.InChart(p.makeOrdinary(n)...)
			p.report(f)
		}
	},
}

func deletedAtUpgrade(hook hooks.Hook) bool {
	return hook.RunsAt(hooks.PreUpgrade, hooks.PostUpgrade) && (hook.Deletes(hooks.BeforeCreation) || hook.Deletes(hooks.Succeeded))
}

// fateOfLasting tells what goes wrong with a hook, or is "" if nothing does. One that goes when the hooks end, and that no workload uses, is meant to.
func (p *pass) fateOfLasting(n, user *graph.Node) string {
	hook := p.Hook(n)
	is := "is a " + hooks.Join(hook.Events...) + " hook"
	if user != nil {
		is += fmt.Sprintf(" that %s uses", user)
	}
	switch data := n.HoldsData(); {
	case user != nil && hook.Deletes(hooks.Succeeded):
		return is + ": Helm deletes it once the hooks have run, and a new pod then cannot start."
	case hook.Deletes(hooks.Succeeded):
		return ""
	case data && deletedAtUpgrade(hook):
		return is + ": each upgrade deletes it, with its data."
	case data && hook.Deletes(hooks.BeforeCreation):
		return is + ": uninstall leaves it, and the next install deletes it with its data, whatever its resource policy."
	case user == nil || !n.Is(graph.ConfigMap) || timeline.Kept(n): // a Secret may stay as it is on purpose, to keep a generated password
		return ""
	case !hook.RunsAt(hooks.PreUpgrade, hooks.PostUpgrade):
		return is + ": no upgrade ever changes it."
	case !hook.RunsAt(hooks.PreRollback, hooks.PostRollback):
		return is + ": a rollback does not change it back, so the old code gets the new values."
	}
	return ""
}

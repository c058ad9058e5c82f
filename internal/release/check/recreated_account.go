package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var recreatedAccount = Rule{
	Name:      "recreated-account",
	Severity:  Warning,
	Summary:   "A long-running workload's account is a hook that Helm deletes.",
	Help:      "A new account has a new UID, so the tokens of running pods are rejected. Make the account an ordinary object.",
	aboutHelm: true,
	argoCD:    argoRecreated,
	run: func(p *pass) {
		for _, workload := range p.Nodes {
			if !workload.LongRunning() || p.Hook(workload).Deletes(hooks.Succeeded) {
				continue
			}
			for _, pod := range workload.Pods {
				for _, account := range pod.Account.To.Nodes {
					if fate := p.deletion(account, workload); fate != "" {
						p.report(Finding{
							Object: account, Field: manifest.AnnotationField(hooks.EventAnnotation), Related: workload,
							Message: fmt.Sprintf("is the account of %s (%s), and a hook that %s: the API server then rejects the tokens of running pods.",
								workload, pod.Account.Field, fate),
							Cure: advise("make the account ordinary, and give the hooks an account of their own, under another name. " +
								"Just removing the hook annotations breaks a fresh install, where a pre-install hook needs the account, " +
								"and the next upgrade, since the live account lacks Helm's ownership metadata: upgrade once with --take-ownership"),
						})
					}
				}
			}
		}
	},
}

// deletion tells when Helm deletes the account from under the workload, if it does.
func (p *pass) deletion(account, workload *graph.Node) string {
	hook, user := p.Hook(account), p.Hook(workload)
	upgrade := []hooks.Event{hooks.PreUpgrade, hooks.PostUpgrade}
	recreatedToo := user.RunsAt(upgrade...) && user.Deletes(hooks.BeforeCreation)
	switch {
	case timeline.IsCopy(account):
		return ""
	case hook.Deletes(hooks.Succeeded) && (!p.HasOrdinaryTwin(account) || hook.RunsAt(hooks.PostInstall)):
		return "Helm deletes once the hooks succeed"
	case hook.RunsAt(upgrade...) && (hook.Deletes(hooks.Succeeded) || hook.Deletes(hooks.BeforeCreation) && !recreatedToo):
		return "every upgrade deletes and creates anew"
	default:
		return ""
	}
}

func argoRecreated(p *pass) {
	t := p.argoCD()
	fate := func(n *graph.Node) string {
		if t.Task(n).Brief {
			return "Argo CD deletes at the end of each sync"
		}
		return "every sync deletes and creates anew"
	}
	for account, use := range t.DeletedAccounts() {
		p.report(Finding{
			Object: account, Related: use.From,
			Message: fmt.Sprintf("is the account of %s (%s), and a hook that %s: the API server then rejects the tokens of running pods.", use.From, use.Field, fate(account)),
			Cure:    cure.By(argoTarget, cure.Advice("remove its hook annotations and make the hooks that use it Sync hooks in a later wave")),
		})
	}
	// One finding stands for all workloads, of which a chart may have dozens, and one for all claims.
	for _, kind := range []struct {
		outcome string
		is      func(*graph.Node) bool
	}{{"its pods are stopped", (*graph.Node).LongRunning}, {"its data is lost", (*graph.Node).IsClaim}} {
		nodes := slices.DeleteFunc(slices.Clone(p.Nodes), func(n *graph.Node) bool {
			task := t.Task(n)
			return !task.Synced() || !task.Recreated || task.Brief || !kind.is(n) || p.ignores(n)
		})
		if len(nodes) == 0 {
			continue
		}
		p.report(Finding{
			Object: nodes[0], Alike: nodes[1:], Message: "is a hook that " + fate(nodes[0]) + ": " + kind.outcome + " each time." + alsoFor(nodes[1:]),
			Cure: advise("remove its hook annotations, and give it a " + timeline.ArgoWaveAnnotation + " that keeps its place among the hooks, as Sync hooks"),
		})
	}
}

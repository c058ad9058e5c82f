package check

import (
	"fmt"

	"github.com/hookorder/hookorder/hooks"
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
	run: func(p *pass) {
		for _, workload := range p.Nodes {
			if !workload.LongRunning() || p.Hook(workload).Deletes(hooks.Succeeded) {
				continue
			}
			for _, pod := range workload.Pods {
				for _, account := range pod.Account.To.Nodes {
					if fate := p.deletion(account, workload); fate != "" {
						p.report(Finding{
							Object: account, Field: manifest.AnnotationField(hooks.EventAnnotation), other: workload,
							Message: fmt.Sprintf("is the account of %s (%s), and a hook that %s: the API server then rejects the tokens of running pods.",
								workload, pod.Account.Field, fate),
							Fix: "make the account ordinary, and give the hooks an account of their own, under another name. " +
								"Just removing the hook annotations breaks a fresh install, where a pre-install hook needs the account, " +
								"and the next upgrade, since the live account lacks Helm's ownership metadata: upgrade once with --take-ownership",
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

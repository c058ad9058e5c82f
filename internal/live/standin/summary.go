package standin

import (
	"context"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/record"
)

// This file connects a deploy with the explainer.

func (d *deploy) setting() explain.Setting {
	options, _ := d.options(d.user)
	return explain.Setting{
		Cluster: d.run.Cluster, Mask: &d.mask, Command: d.user, LogLines: d.LogLines,
		Options: func(string, string) engine.Options { return options },
	}
}

func (d *deploy) newWatch(ctx context.Context) *explain.Watch {
	r := d.run
	deploy := explain.Deploy{
		Event: r.Event, NoHooks: d.user.On("no-hooks"), Waits: d.user.Waits(), Rules: r.WaitRules(),
		Patience: d.FailFast, Previous: func() *record.Revision { return nil }, Say: d.say, Progress: d.Console.Progress,
	}
	if r.History != nil {
		deploy.Previous = explain.Before(context.WithoutCancel(ctx), r.History, r.Revision)
	}
	return explain.NewWatch(d.setting(), deploy)
}

// conclude takes the explainer's last look, before the clean-up changes anything.
func (d *deploy) conclude(ctx context.Context) *explain.Account {
	if d.watch == nil {
		return nil
	}
	defer d.watch.Close()
	o := d.run.Outcome
	if !o.Failed || d.released.Load() == nil || o.Doubt != nil { // Helm has said it all, or the trouble is another run's
		return nil
	}
	failure := o.Stderr[max(0, strings.LastIndex("\n"+o.Stderr, "\nError: ")):]
	undone := o.Later != nil || o.Own == nil && d.run.Event == hooks.PreInstall
	return new(d.watch.Conclude(ctx, explain.Ending{Error: failure, Revision: o.Own, Undone: undone}))
}

// summarize ends a failed run with its cause, the state of the release, and the next step.
func (d *deploy) summarize(ctx context.Context, account *explain.Account) {
	if account == nil {
		return
	}
	r := d.run
	r.Outcome.MayBeDeadlock = slices.ContainsFunc(account.Causes, func(c explain.Cause) bool {
		return c.Hook == "" && slices.Contains([]explain.Reason{explain.Running, explain.Probe, explain.Exited, explain.Missing}, c.Reason)
	})
	// A command that has recorded nothing has changed nothing.
	if r.Outcome.Own != nil || len(account.Causes) > 0 {
		if now, err := r.Store.History(ctx, r.Namespace, r.Name); err == nil {
			account.Next = explain.State(ctx, now, d.setting(), d.user.Verb())
		}
	}
	for _, message := range account.Messages() {
		d.say(message...)
	}
}

package rescue

import (
	"context"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// FixEarlyWebhook adds to what [EarlyCreation] creates.
var FixEarlyWebhook = &fix.Fix{
	Name:      "early-webhook",
	Help:      "start a webhook's server before the objects that it guards",
	WorksWith: fix.StandIn,
	Cures:     "early-webhook",
}

// addWebhookServers starts the server of each webhook that is about to guard an object of the release.
func (r *Run) addWebhookServers(ctx context.Context, chosen *selection) {
	if !r.Asked(FixEarlyWebhook) || !r.installs() {
		return
	}
	for _, webhook := range r.Release.EarlyWebhooks() {
		r.addServer(ctx, chosen, r.Release.Server(webhook.Service), webhook.Config)
	}
}

// WebhookAdvice ends a refusal by the release's own webhook with the flag that helps.
func WebhookAdvice(_ context.Context, r *Run) ([]journal.Action, error) {
	if !r.Outcome.Failed || r.Release == nil || r.Asked(FixEarlyWebhook) {
		return nil, nil
	}
	for _, webhook := range r.Release.EarlyWebhooks() {
		if name := webhook.Config.Get(slices.Concat(webhook.Field, []string{"name"})...).Text(); strings.Contains(r.Outcome.Stderr, `failed calling webhook "`+name) {
			return []journal.Action{journal.Sayf("To start %s before %s is created, run `hookorder --fix early-webhook helm ...`", webhook.Server, webhook.Guarded)}, nil
		}
	}
	return nil, nil
}

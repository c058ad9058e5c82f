package rescue

import (
	"context"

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

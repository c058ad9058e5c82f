package rescue

import (
	"context"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/postrender"
)

// addWebhookServers is --fix early-webhook: [EarlyCreation] starts the server of each webhook that is about to guard an object of the release.
func (r *Run) addWebhookServers(ctx context.Context, chosen *selection) {
	if !r.Asked(postrender.FixEarlyWebhook) || !r.installs() {
		return
	}
	for _, webhook := range r.Release.EarlyWebhooks() {
		server := r.Release.Server(webhook.Service)
		for _, ref := range webhook.Server.Refs { // such as a certificate that a hook Job makes
			if key := ref.To.Key; key.Class() == graph.Config && ref.Blocks() && len(ref.To.Nodes)+len(ref.To.Refs) == 0 {
				if live, _ := r.Cluster.Get(ctx, kube.Kind{APIVersion: "v1", Kind: key.Kind}.Named(key.Namespace, key.Name)); live == nil {
					server.Obstacle = webhook.Server.String() + " needs " + key.String() + ", which does not exist yet"
				}
			}
		}
		r.addServer(chosen, server, webhook.Config)
	}
}

// WebhookAdvice ends a refusal by the release's own webhook with the flag that helps.
var WebhookAdvice = Rescue{
	Name: "webhook-advice",
	When: AtTheEnd,
	Plan: func(_ context.Context, r *Run) ([]journal.Action, error) {
		if !r.Outcome.Failed || r.Release == nil || r.Asked(postrender.FixEarlyWebhook) {
			return nil, nil
		}
		for _, webhook := range r.Release.EarlyWebhooks() {
			if name := webhook.Config.Get(slices.Concat(webhook.Field, []string{"name"})...).Text(); strings.Contains(r.Outcome.Stderr, `failed calling webhook "`+name) {
				return []journal.Action{journal.Sayf("To start %s before %s is created, run `hookorder --fix early-webhook helm ...`", webhook.Server, webhook.Guarded)}, nil
			}
		}
		return nil, nil
	},
}

package check

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var earlyWebhook = Rule{
	Name:      "early-webhook",
	Severity:  Warning,
	Summary:   "A webhook of the release guards one of its objects before the webhook's server is ready.",
	Help:      "The API server refuses the object while it cannot reach the server. Let the webhook fail open at install, or create the object afterwards.",
	aboutHelm: true,
	run: func(p *pass) {
		for _, config := range p.Nodes {
			if !config.IsWebhook() || !p.Ordinary(config) && !p.Hook(config).RunsAt(hooks.PreInstall) || p.Hook(config).Deletes(hooks.Succeeded) {
				continue
			}
			for field, webhook := range config.Get().Find(manifest.Path{"webhooks", "[]"}) {
				server := p.serverOf(config, webhook)
				if server == nil {
					continue
				}
				i := slices.IndexFunc(p.Nodes, func(n *graph.Node) bool { return p.createdAfter(n, config) && p.guards(webhook, n) })
				if i < 0 {
					continue
				}
				guarded, who := p.Nodes[i], "Helm"
				if p.Ordinary(config) && (hooks.Turn{Kind: guarded.Kind}).Compare(hooks.Turn{Kind: config.Kind}) < 0 {
					who = "Helm 4"
				}
				p.report(Finding{
					Object: config, Field: field, other: guarded,
					Message: fmt.Sprintf("guards %s (%s) and fails closed. %s creates that next, without waiting for %s, which serves the webhook: a first install will be refused.",
						guarded, field, who, server),
					Fix: either("", "set failurePolicy: Ignore while .Release.IsInstall, or move "+guarded.String()+" to a release of its own"),
				})
				break
			}
		}
	},
}

// serverOf returns the workload behind a webhook that fails closed, if the release is about to create it.
func (p *pass) serverOf(config *graph.Node, webhook manifest.Value) *graph.Node {
	policy, target := webhook.Get("failurePolicy").Text(), webhook.Get("clientConfig", "service")
	// A condition could let the object through, and only the API server can tell.
	if policy == "Ignore" || policy == "" && config.Get("apiVersion").Text() != config.Group+"/v1" || len(webhook.Get("matchConditions").Items()) > 0 {
		return nil
	}
	for _, service := range p.Find(graph.Key{Type: graph.Service, Namespace: target.Get("namespace").Text(), Name: target.Get("name").Text()}) {
		for _, n := range p.Backends(service) {
			if p.Ordinary(n) && (p.Previous == nil || len(p.Previous.Find(n.Key)) == 0) {
				return n
			}
		}
	}
	return nil
}

func (p *pass) createdAfter(n, config *graph.Node) bool {
	// No webhook is asked about a webhook.
	return p.Ordinary(n) && !n.IsWebhook() && !timeline.Preinstalled(n) && (!p.Ordinary(config) || timeline.CompareInHelm4(n, config) > 0)
}

// guards reports whether a webhook is sure to be called when the object is created.
func (p *pass) guards(webhook manifest.Value, n *graph.Node) bool {
	lists := func(rule manifest.Value, key string, values ...string) bool {
		return slices.ContainsFunc(rule.Get(key).Texts(), func(listed string) bool { return listed == "*" || slices.Contains(values, listed) })
	}
	if !slices.ContainsFunc(webhook.Get("rules").Items(), func(rule manifest.Value) bool {
		return lists(rule, "apiGroups", n.Group) && lists(rule, "operations", "CREATE") && lists(rule, "resources", n.Resource(), "*/*")
	}) {
		return false
	}
	objects, err := graph.Selector(webhook.Get("objectSelector"))
	if err != nil || !objects.Matches(labels.Set(n.Get("metadata", "labels").TextMap())) {
		return false
	}
	// Of a namespace's labels, only its name is known.
	const nameLabel = "kubernetes.io/metadata.name"
	namespaces, err := graph.Selector(webhook.Get("namespaceSelector"))
	if err != nil {
		return false
	}
	requirements, _ := namespaces.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Key() != nameLabel || n.Key.Namespace == "" || !r.Matches(labels.Set{nameLabel: n.Key.Namespace})
	})
}

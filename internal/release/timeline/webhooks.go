package timeline

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// An EarlyWebhook fails closed, and is asked about an object of the release before its server can be ready.
type EarlyWebhook struct {
	Config                   *graph.Node
	Field                    manifest.Path // of the configuration
	Service, Server, Guarded *graph.Node
}

// EarlyWebhooks returns the first of each configuration for each Service.
func (t *Helm) EarlyWebhooks() []EarlyWebhook {
	var found []EarlyWebhook
	for _, config := range t.Nodes {
		if !config.IsWebhook() || !t.Ordinary(config) && !t.Hook(config).RunsAt(hooks.PreInstall) || t.Hook(config).Deletes(hooks.Succeeded) {
			continue
		}
		seen := map[*graph.Node]bool{nil: true}
		for field, webhook := range config.Get().Find(manifest.Path{"webhooks", "[]"}) {
			service, server := t.serverOf(config, webhook)
			if seen[service] {
				continue
			}
			if i := slices.IndexFunc(t.Nodes, func(n *graph.Node) bool { return t.createdAfter(n, config) && t.guards(webhook, n) }); i >= 0 {
				found, seen[service] = append(found, EarlyWebhook{config, field, service, server, t.Nodes[i]}), true
			}
		}
	}
	return found
}

// serverOf returns the Service and the workload behind a webhook that fails closed, if the release is about to create it.
func (t *Helm) serverOf(config *graph.Node, webhook manifest.Value) (service, server *graph.Node) {
	policy, target := webhook.Get("failurePolicy").Text(), webhook.Get("clientConfig", "service")
	// A condition could let the object through, and only the API server can tell.
	if policy == "Ignore" || policy == "" && config.Get("apiVersion").Text() != config.Group+"/v1" || len(webhook.Get("matchConditions").Items()) > 0 {
		return nil, nil
	}
	for _, service := range t.Find(graph.Key{Type: graph.Service, Namespace: target.Get("namespace").Text(), Name: target.Get("name").Text()}) {
		for _, n := range t.Backends(service) {
			if t.Ordinary(n) && (t.Previous == nil || len(t.Previous.Find(n.Key)) == 0) {
				return service, n
			}
		}
	}
	return nil, nil
}

func (t *Helm) createdAfter(n, config *graph.Node) bool {
	// No webhook is asked about a webhook.
	return t.Ordinary(n) && !n.IsWebhook() && !Preinstalled(n) && (!t.Ordinary(config) || CompareInHelm4(n, config) > 0)
}

// guards reports whether a webhook is sure to be called when the object is created.
func (t *Helm) guards(webhook manifest.Value, n *graph.Node) bool {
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

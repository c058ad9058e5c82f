package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// This file gets from a webhook's refusal to its release and its server.

// refusedByWebhook is found in an installer's error, and not in the cluster.
var refusedByWebhook = &Kind{Reason: "refused", Says: "was refused", Rank: blocked, Rules: []string{"late-dependency", "missing-reference", "early-webhook"}}

// InError returns the cause of an installer's error about a release, if that names a webhook.
func InError(snapshot *Snapshot, q Question, release, message string) []Cause {
	l := &look{snapshot, q, Awaited{Ref: kube.Ref{Name: release}}}
	lines, related := l.webhook(message)
	if lines == nil {
		return nil
	}
	return l.stamp(refusedByWebhook, one(Cause{Related: related}.andAll(lines)))
}

// isDenial tells a webhook's own no from its not being reached.
func isDenial(message string) bool { return strings.Contains(message, "denied the request") }

var webhookName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:failed calling|admission) webhook \\*"([^"\\]+)`)
})

// webhook explains an error that names one, and returns its configuration if that is this release's.
func (l *look) webhook(message string) (lines, related []string) {
	match := webhookName().FindStringSubmatch(message)
	if match == nil {
		return nil, nil
	}
	name := match[1]
	owned := func(config *manifest.Object, owner string, service kube.Ref) []string {
		lines := []string{fmt.Sprintf("The webhook %s is part of %s, %s.", name, config, owner)}
		if service.Name != "" && !isDenial(message) {
			lines = append(lines, l.server(service))
		}
		return lines
	}
	for _, n := range l.Chart.Nodes { // a hook has no owner in the cluster, and a rollback may have removed it
		if service, has := serviceOf(n.Object, name); has && n.IsWebhook() {
			return owned(n.Object, "of this release", service), []string{n.String()}
		}
	}
	for _, kind := range []string{"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		configs, _ := l.list(kube.Query{Type: kube.Kind{APIVersion: "admissionregistration.k8s.io/v1", Kind: kind}})
		for _, live := range configs {
			config, err := kube.AsManifest(live)
			if err != nil {
				continue
			}
			if service, has := serviceOf(config, name); has {
				return owned(config, l.ownerOf(live, service), service), nil
			}
		}
	}
	return []string{"The webhook " + name + " is in no configuration that can be read."}, nil
}

// serviceOf returns the Service of a configuration's webhook. That has no name if the webhook is reached by a URL.
func serviceOf(config *manifest.Object, name string) (service kube.Ref, has bool) {
	for _, webhook := range config.Get("webhooks").Items() {
		if target := webhook.Get("clientConfig", "service"); webhook.Get("name").Text() == name {
			return kube.Service.Named(target.Get("namespace").Text(), target.Get("name").Text()), true
		}
	}
	return service, false
}

// ownerOf names the release of a configuration. A hook, a controller or kubectl may have made that, and then its Service may tell more.
func (l *look) ownerOf(config *kube.Object, service kube.Ref) string {
	const unowned = "which names no Helm release"
	if release := releaseOf(config); release != "" {
		return release
	} else if service.Name == "" {
		return unowned
	}
	if live, _ := l.fetch(service); live != nil && releaseOf(live) != "" {
		return unowned + ". Its Service is one " + releaseOf(live)
	}
	return unowned
}

func releaseOf(live *kube.Object) string {
	annotations := live.GetAnnotations()
	if name := annotations[copies.ReleaseAnnotation]; name != "" {
		return fmt.Sprintf("of the release %s in the namespace %s", name, annotations[copies.NamespaceAnnotation])
	}
	return ""
}

// server tells how the pods behind a Service are doing.
func (l *look) server(ref kube.Ref) string {
	live, err := l.fetch(ref)
	switch {
	case err != nil:
		return fmt.Sprintf("Its server is behind %s in the namespace %s, which cannot be read.", ref, ref.Namespace)
	case live == nil && slices.ContainsFunc(l.Chart.Find(graph.Key{Type: graph.Service, Namespace: ref.Namespace, Name: ref.Name}), l.Chart.Ordinary):
		return fmt.Sprintf("Its server is not ready: %s does not exist yet, or any more.", ref)
	case live == nil:
		return fmt.Sprintf("Its server is gone: there is no %s in the namespace %s.", ref, ref.Namespace)
	}
	selector := kube.As[core.Service](live).Spec.Selector
	if len(selector) == 0 {
		return fmt.Sprintf("Its server is behind %s in the namespace %s, which selects no pods.", ref, ref.Namespace)
	}
	pods, err := l.list(kube.Query{Type: kube.Pod, Namespace: ref.Namespace, Labels: labels.Set(selector).String()})
	if err != nil {
		return fmt.Sprintf("Its server is behind %s in the namespace %s, whose pods cannot be read.", ref, ref.Namespace)
	} else if slices.ContainsFunc(pods, func(pod *kube.Object) bool { return kube.IsReady(kube.As[core.Pod](pod)) }) {
		return fmt.Sprintf("Its server, behind %s, has a ready pod now. If that has only just started, try again.", ref)
	}
	state := "has no pod"
	if len(pods) > 0 {
		state = "has no ready pod (" + cmp.Or(kube.Unready(pods[0]), "it has ended") + ")"
	}
	return fmt.Sprintf("Its server is not ready: %s in the namespace %s %s. Try again once it is.", ref, ref.Namespace, state)
}

package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// marketplace is the Google Cloud Marketplace deployer. A chart is written for
// Helm, so Helm's rules apply, and what that deployer refuses comes on top.
type marketplace struct{ helm }

// Marketplace wants accounts declared in schema.yaml, not in the chart.
func (marketplace) providesAccounts() bool { return true }

// It installs with kubectl apply.
func (marketplace) refusesRepeats(installer.Installer) bool { return false }

func (marketplace) refusals(p *pass, n *graph.Node) {
	target := cure.Target{Name: "marketplace"}
	if events, ok := n.Annotation(hooks.EventAnnotation); ok && !slices.Contains([]string{"test", "test-success", "test-failure"}, events) {
		p.report(Finding{
			Object: n, Severity: Error, Field: manifest.AnnotationField(hooks.EventAnnotation), Cure: cure.By(target), Keys: []string{"hook"},
			Message: fmt.Sprintf("is a %s hook: the Marketplace deployer aborts on any hook but a test.", events),
		})
	}
	if n.Is(graph.Job) && p.options.Release != "" && n.Name == p.options.Release+"-deployer" {
		p.report(Finding{
			Object: n, Severity: Error, Field: nameField, Cure: cure.By(cure.Advice("rename it"), target), Keys: []string{"name"},
			Message: "has the name of the Marketplace deployer's own Job: the API server will refuse it.",
		})
	}
	if labels := n.Get("metadata", "labels"); labels.Exists() && labels.IsNull() {
		p.report(Finding{
			Object: n, Severity: Error, Field: manifest.Path{"metadata", "labels"}, Cure: cure.By(cure.Advice("remove the key"), target), Keys: []string{"null labels"},
			Message: "has a null metadata.labels: the Marketplace deployer crashes on it.",
		})
	}
}

package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Marketplace is the Google Cloud Marketplace deployer. A chart is written for
// Helm, so Helm's rules apply, and what that deployer refuses comes on top.
var Marketplace Installer = marketplace{}

type marketplace struct{ helm }

// Marketplace wants accounts declared in schema.yaml, not in the chart.
func (marketplace) providesAccounts() bool { return true }

// It installs with kubectl apply.
func (marketplace) refusesRepeats(Options) bool { return false }

func (marketplace) refusals(p *pass, n *graph.Node) {
	const fix = "run hookorder --target marketplace in the deployer image"
	if events, ok := n.Annotation(hooks.EventAnnotation); ok && !slices.Contains([]string{"test", "test-success", "test-failure"}, events) {
		p.report(Finding{
			Object: n, Severity: Error, Field: manifest.AnnotationField(hooks.EventAnnotation), Fix: advise(fix), Keys: []string{"hook"},
			Message: fmt.Sprintf("is a %s hook: the Marketplace deployer aborts on any hook but a test.", events),
		})
	}
	if n.Is(graph.Job) && p.options.Release != "" && n.Name == p.options.Release+"-deployer" {
		p.report(Finding{
			Object: n, Severity: Error, Field: nameField, Fix: advise("rename it, or " + fix), Keys: []string{"name"},
			Message: "has the name of the Marketplace deployer's own Job: the API server will refuse it.",
		})
	}
	if labels := n.Get("metadata", "labels"); labels.Exists() && labels.IsNull() {
		p.report(Finding{
			Object: n, Severity: Error, Field: manifest.Path{"metadata", "labels"}, Fix: advise("remove the key, or " + fix), Keys: []string{"null labels"},
			Message: "has a null metadata.labels: the Marketplace deployer crashes on it.",
		})
	}
}

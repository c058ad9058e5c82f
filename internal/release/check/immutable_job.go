package check

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var immutableJob = Rule{
	Name:      "immutable-job",
	Severity:  Note,
	Summary:   "An ordinary Job has a fixed name, so an upgrade cannot change it.",
	Help:      "A Job's pod template cannot be changed. Put the revision in its name, or make it a hook.",
	aboutHelm: true,
	argoCD:    argoImmutableJob,
	run: func(p *pass) {
		for _, n := range p.Nodes {
			_, staged := n.Annotation(timeline.StageAnnotation) // hookorder apply replaces it
			if !p.Ordinary(n) || staged || timeline.ChartName(n) != n.Name || !hasFixedName(n) {
				continue
			}
			ways := []cure.Action{cure.Fix("immutable-job")}
			if len(p.Connections(n)) == 0 && p.mayRunFirst(n) {
				ways = append(ways, cure.Deployer(n.Name))
			}
			ways = append(ways, cure.Advice("put {{ .Release.Revision }} in its name"))
			p.report(Finding{
				Object: n, Field: nameField,
				Message: "is an ordinary Job with a fixed name (metadata.name): an upgrade that changes its pod template, even a label, will be refused.",
				Cure:    cure.By(ways...),
			})
		}
	},
}

var nameField = manifest.Path{"metadata", "name"}

func hasFixedName(n *graph.Node) bool {
	return n.Is(graph.Job) && n.Name != "" && !endsInRevision(n.Name)
}

// mayRunFirst reports whether a copy can stand in for all that a Job names.
func (p *pass) mayRunFirst(job *graph.Node) bool {
	return !slices.ContainsFunc(job.Refs, func(ref graph.Ref) bool {
		return slices.ContainsFunc(ref.To.Nodes, func(n *graph.Node) bool { return p.Ordinary(n) && !p.Copyable(n, hooks.PreInstall) })
	})
}

// endsInRevision guesses whether a name ends in a revision, a version, a time or a hash.
func endsInRevision(name string) bool {
	last := name[strings.LastIndexAny(name, "-.")+1:]
	number := strings.TrimLeft(last, "rev")
	isHash := len(last) >= 6 && strings.Trim(last, "0123456789abcdef") == ""
	return strings.ContainsAny(last, "0123456789") && (strings.Trim(number, "0123456789") == "" || isHash)
}

func argoImmutableJob(p *pass) {
	for _, n := range p.Nodes {
		replaced := slices.Contains(timeline.Listed[string](n, timeline.ArgoOptionsAnnotation), "Force=true")
		if !p.argoCD().Task(n).Hook && hasFixedName(n) && !replaced {
			p.report(Finding{
				Object: n, Field: nameField, Cure: cure.InChart(annotating(n, timeline.ArgoHookAnnotation, string(timeline.Sync))),
				Message: "is an ordinary Job with a fixed name (metadata.name): a sync that changes its pod template, even a label, will be refused.",
			})
		}
	}
}

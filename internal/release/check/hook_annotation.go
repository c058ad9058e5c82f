package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var hookAnnotation = Rule{
	Name:      "hook-annotation",
	Severity:  Warning,
	Summary:   "Hook annotations do not say what they seem to, or will be refused.",
	Help:      "Helm ignores the annotation, drops the object, or the API server refuses it. Correct the chart as the finding says.",
	aboutHelm: true,
	argoCD:    argoAnnotations,
	run: func(p *pass) {
		for _, n := range p.originals() {
			p.hookKeysUnderLabels(n)
			p.hookKeys(n)
			p.hookValues(n)
			p.hookBindingOfOrdinaryRole(n)
			p.family.refusals(p, n)
		}
	},
}

var knownHookKeys = []string{hooks.EventAnnotation, hooks.WeightAnnotation, hooks.PolicyAnnotation, hooks.LogAnnotation}

// looksLikeHookKey also takes the usual slips, such as helm.sh/hooks and helm.io/hook.
func looksLikeHookKey(key string) bool {
	domain, name, _ := strings.Cut(key, "/")
	if !strings.EqualFold(domain, "helm.sh") && domain != "helm.io" {
		return false
	}
	name = strings.ToLower(name)
	return strings.Contains(name, "hook") || name == "weight" || name == "delete-policy"
}

func (p *pass) hookKeysUnderLabels(n *graph.Node) {
	var keys, labelled []string
	severity, outcome := Warning, "Helm does not look there, so they have no effect"
	for key, value := range n.Get("metadata", "labels").Entries() {
		if looksLikeHookKey(key) {
			keys, labelled = append(keys, key), append(labelled, "label "+key)
			if !validLabel(value) {
				severity, outcome = Error, "the API server will refuse it, since "+key+" is no valid label"
			}
		}
	}
	if len(keys) > 0 {
		p.report(Finding{
			Object: n, Severity: severity, Field: manifest.Path{"metadata", "labels"}, Keys: labelled,
			Message: fmt.Sprintf("has %s under metadata.labels: %s.", enumerate(keys), outcome),
			Cure:    advise("move the hook keys to metadata.annotations"),
		})
	}
}

func validLabel(v manifest.Value) bool {
	return v.IsNull() || v.IsString() && len(validation.IsValidLabelValue(v.Text())) == 0
}

// hookKeys looks at every annotations block, also one that a later block hides.
func (p *pass) hookKeys(n *graph.Node) {
	var seen []string
	for name, block := range n.Get("metadata").Entries() {
		if name != "annotations" {
			continue
		}
		if len(seen) > 0 {
			p.report(Finding{
				Object: n, Field: manifest.Path{"metadata", "annotations"}, Keys: []string{"repeated block"},
				Message: "repeats metadata.annotations: only the last block counts, so the first one's " + seen[0] + " is lost.",
				Cure:    advise("join the blocks"),
			})
			seen = nil
		}
		for key := range block.Entries() {
			switch {
			case !looksLikeHookKey(key):
			case !slices.Contains(knownHookKeys, key):
				p.report(Finding{
					Object: n, Field: manifest.AnnotationField(key), Keys: []string{"unknown " + key},
					Message: "has the annotation " + key + ", which Helm does not know and ignores.",
					Cure:    advise("use one of " + strings.Join(knownHookKeys, ", ")),
				})
			case slices.Contains(seen, key):
				p.report(Finding{
					Object: n, Field: manifest.AnnotationField(key), Keys: []string{"repeated " + key},
					Message: "repeats the annotation " + key + ": only the last one counts.",
					Cure:    advise("write it once; events and policies take a comma-separated list"),
				})
			default:
				seen = append(seen, key)
			}
		}
	}
}

func (p *pass) hookValues(n *graph.Node) {
	hook := hooks.Parse(n.Annotation)
	for _, event := range hook.Events {
		if event.Known() {
			continue
		}
		severity := Error
		if event == "crd-install" || event == "test-failure" { // charts keep these for Helm 2
			severity = Warning
		}
		p.report(Finding{
			Object: n, Severity: severity, Field: manifest.AnnotationField(hooks.EventAnnotation), Keys: []string{"event " + string(event)},
			Message: fmt.Sprintf("has the unknown hook event %q: Helm will drop the object.", event),
			Cure:    advise("use one of " + hooks.Join(hooks.Events()...)),
		})
	}
	for _, policy := range hook.Policies {
		if !policy.Known() {
			p.report(Finding{
				Object: n, Field: manifest.AnnotationField(hooks.PolicyAnnotation), Keys: []string{"policy " + string(policy)},
				Message: fmt.Sprintf("has the unknown delete policy %q: it deletes nothing, and switches off the default.", policy),
				Cure:    advise("use one of " + hooks.Join(hooks.BeforeCreation, hooks.Succeeded, hooks.Failed)),
			})
		}
	}
	p.integer(n, hooks.WeightAnnotation, "Helm counts it as 0")
}

// integer looks at an annotation that holds a number.
func (p *pass) integer(n *graph.Node, key, otherwise string) {
	value := n.Get(manifest.AnnotationField(key)...)
	if !value.Exists() {
		return
	}
	f := Finding{Object: n, Field: manifest.AnnotationField(key), Keys: []string{"number " + key}, Cure: advise(`write an integer in quotes, such as "-5"`)}
	if !value.IsString() && !value.IsNull() {
		f.Severity, f.Message = Error, "has a "+key+" without quotes: annotations are strings, so the API server will refuse it."
		p.report(f)
	} else if _, err := strconv.Atoi(value.Text()); err != nil {
		f.Message = fmt.Sprintf("has the %s %q, which is no integer: %s.", key, value.Text(), otherwise)
		p.report(f)
	}
}

func (p *pass) hookBindingOfOrdinaryRole(n *graph.Node) {
	for _, event := range []hooks.Event{hooks.PreInstall, hooks.PostDelete} {
		for _, ref := range n.Refs {
			role := slices.IndexFunc(ref.To.Nodes, p.Ordinary)
			if role < 0 || ref.Relation != graph.Requires || ref.To.Key.Class() != graph.Roles || !p.Hook(n).RunsAt(event) {
				continue
			}
			if p.Provider(ref.To.Nodes, n, timeline.Phase(event)) == nil {
				p.report(Finding{
					Object: n, Field: ref.Field, Related: ref.To.Nodes[role],
					Message: fmt.Sprintf("is a %s hook, but %s (%s) is ordinary and not there then: it grants nothing, and only an admin may create it.",
						event, ref.To.Key, ref.Field),
					Cure: advise("make the role a hook with a lower weight, or the binding ordinary"),
				})
				return
			}
		}
	}
}

func argoAnnotations(p *pass) {
	t := p.argoCD()
	for _, n := range p.originals() {
		p.hookKeysUnderLabels(n)
		p.hookKeys(n)
		p.integer(n, timeline.ArgoWaveAnnotation, "Argo CD ignores it")
		for _, phase := range timeline.Listed[timeline.SyncPhase](n, timeline.ArgoHookAnnotation) {
			if !phase.Known() && len(t.Task(n).Phases) == 0 {
				p.report(Finding{
					Object: n, Severity: Error, Field: manifest.AnnotationField(timeline.ArgoHookAnnotation), Keys: []string{"phase " + string(phase)},
					Message: fmt.Sprintf("has the unknown hook type %q: Argo CD will never apply the object.", phase),
					Cure:    advise("use one of PreSync, Sync, PostSync, SyncFail, PreDelete, PostDelete and Skip"),
				})
			}
		}
		if winner := t.Winner(n); !t.Task(n).Hook && t.Task(winner).Hook {
			p.report(Finding{
				Object: winner, Field: manifest.AnnotationField(timeline.ArgoHookAnnotation), Related: n,
				Message: "is a hook with the name of an ordinary object: Argo CD applies only the last of the two, which is the hook.",
				Cure:    cure.By(argoTarget, cure.Advice("give the hook another name")),
			})
		}
	}
}

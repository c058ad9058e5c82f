package patch

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

const useStandIn = "Install with `hookorder helm`, or with the target argocd"

// A plan is the templates to wrap, gathered from any number of renderings.
type plan struct {
	chart Files
	// hooks has, for each template with a hook to serve, the others that hold its originals.
	hooks map[place]map[string]bool
	// remembered has the templates with a needed Secret.
	remembered map[place]bool
	served     map[string]bool
	// spoilt has the templates with a hook that is not served.
	spoilt map[string]bool
	// spared has the hooks that had no fault.
	spared   map[string]bool
	unserved []string
}

func newPlan(chart Files) *plan {
	return &plan{chart: chart, hooks: map[place]map[string]bool{}, remembered: map[place]bool{}, served: map[string]bool{}, spoilt: map[string]bool{}, spared: map[string]bool{}}
}

// serves reports whether a hook of the patched chart must lack nothing. One with a random name is known by its template.
func (p *plan) serves(pod *graph.Node) bool {
	at, _ := p.chart.locate(pod.Source)
	return p.served[pod.String()] && !p.spoilt[pod.Source] || p.hooks[at] != nil && !p.spoilt[pod.Source] && !p.spared[pod.String()]
}

func (p *plan) name(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(p.unserved, message) {
		p.unserved = append(p.unserved, message)
	}
}

// lateNeeds returns what hooks lack under Helm and, if asked, under Argo CD.
func lateNeeds(t *timeline.Helm, argoCD bool) []timeline.Need {
	timelines := []timeline.Timeline{t}
	if argoCD {
		timelines = append(timelines, timeline.NewArgoCD(t))
	}
	var late []timeline.Need
	for _, installer := range timelines {
		for _, phase := range installer.Phases() {
			late = append(late, slices.DeleteFunc(installer.Needs(phase, nil), func(need timeline.Need) bool { return !need.Late || t.Ordinary(need.Pod) || t.CatchesUp(need) })...)
		}
	}
	return late
}

func (p *plan) add(t *timeline.Helm, argoCD bool) {
	needs := map[*graph.Node][]timeline.Need{}
	for _, need := range lateNeeds(t, argoCD) {
		needs[need.Pod] = append(needs[need.Pod], need)
	}
	for _, n := range t.Nodes {
		if needs[n] != nil {
			p.addHook(t, n, needs[n])
		} else {
			p.spared[n.String()] = true
		}
		if ref, defined := n.Definition(); defined && t.Ordinary(n) && !slices.ContainsFunc(ref.To.Nodes, timeline.Preinstalled) {
			p.name("%s is a template, and so are resources of its kind. Move it to the folder crds/, or install with `hookorder helm`", t.Definer(ref))
		}
		if t.Hook(n).RunsAt(hooks.PreInstall) {
			for _, c := range t.LateDatabases(n) {
				p.name("%s connects to %s, a database that no copy can stand in for. Install with `hookorder --fix early-database helm`, or run the hook at post-install", n, c.Services[0])
			}
		}
	}
}

func (p *plan) addHook(t *timeline.Helm, pod *graph.Node, late []timeline.Need) {
	// What comes with an account is listed for its first pod alone, and a renamed account needs the bindings that were in time too.
	var all []timeline.Need
	for _, event := range t.Hook(pod).Events {
		all = append(all, t.NeedsOf(pod, timeline.Phase(event))...)
	}
	at, why := p.chart.locate(pod.Source)
	from, remembered := map[string]bool{}, map[place]bool{}
	if why == "" {
		why = p.chart.unwrappable(at)
	}
	for _, need := range slices.Concat(late, all) {
		if why != "" {
			break
		} else if !t.Ordinary(need.Node) && need.Node.Class() != graph.Bindings && !need.Late {
			continue
		}
		if why = whyNoCopy(t, need); why == "" {
			why = p.addOriginal(at, need.Node, from, remembered)
		}
	}
	if why != "" {
		p.spoilt[pod.Source] = true
		p.name("%s is not served: %s", pod, why)
		return
	}
	if slices.ContainsFunc(all, func(need timeline.Need) bool { return need.Node.Key.IsAccess() }) { // other values may turn more bindings on
		for _, file := range p.chart.templatesWith(at, regexp.MustCompile(`(?m)^kind:.*Role`)) {
			from[file] = true
		}
	}
	if delete(from, at.file); p.hooks[at] == nil {
		p.hooks[at] = map[string]bool{}
	}
	maps.Copy(p.hooks[at], from)
	maps.Copy(p.remembered, remembered)
	if p.served[pod.String()] = true; t.Hook(pod).RunsAt(hooks.PreInstall, hooks.PostDelete) {
		p.nameScripts(t, pod)
	}
}

// addOriginal notes the template of an object that a hook needs, and returns why that cannot be done, or "".
func (p *plan) addOriginal(hook place, n *graph.Node, from map[string]bool, remembered map[place]bool) string {
	at, packed := p.chart.locate(n.Source)
	below, reachable := strings.CutPrefix(at.rendered, hook.rendered)
	if !reachable || strings.Count(below, "charts/") > 1 {
		return fmt.Sprintf("it is in the chart %s, which cannot reach %s of %s. %s", hook.name, n, n.Source, useStandIn)
	}
	// Other values may make the hook need a Secret of that template.
	hasSecret := packed == "" && secretKind().MatchString(p.chart[at.path()]) && p.chart.unwrappable(at) == ""
	if from[below+at.file] = true; !n.Is(graph.Secret) && !hasSecret {
		return ""
	} else if packed != "" {
		return packed
	}
	remembered[at] = true
	return p.chart.unwrappable(at)
}

var cloudIdentities = []string{"eks.amazonaws.com/role-arn", "iam.gke.io/gcp-service-account", "azure.workload.identity/client-id"}

// whyNoCopy tells why the helper template cannot meet a need, or is "".
func whyNoCopy(t *timeline.Helm, need timeline.Need) string {
	n, pod := need.Node, need.Pod
	switch {
	case timeline.LeftAlone(pod) || timeline.LeftAlone(n):
		return "it or " + n.String() + " is marked " + timeline.SkipAnnotation
	case !t.Ordinary(n) && need.Late:
		return fmt.Sprintf("%s is a hook that comes too late. Give it the annotations that `hookorder check` names", n)
	case !n.Is(graph.Secret) && !n.Is(graph.ConfigMap) && !n.Key.IsAccess() && n.Kind != "PriorityClass", n.IsToken():
		return fmt.Sprintf("it needs %s, for which no copy can stand in. %s", n, useStandIn)
	case pod.List != nil || n.List != nil:
		return "it or " + n.String() + " is in a List. " + useStandIn
	case len(pod.Pods) != 1 || !slices.Contains([]string{"spec", "spec.template.spec"}, pod.Pods[0].Spec.String()) || t.Outlives(pod):
		return "its pods go on running when the copies are deleted. " + useStandIn
	case need.Ref.Relation == graph.Aggregates || !n.Get("aggregationRule").IsNull():
		return fmt.Sprintf("it gets rights by aggregation, with %s. %s", n, useStandIn)
	case n.Class() == graph.Bindings && !bindsByName(n, pod.Pods[0].Account.To.Key.Name) && (t.Ordinary(n) || !need.Ref.ToGroup()):
		return fmt.Sprintf("%s does not name its account as a ServiceAccount. %s", n, useStandIn)
	}
	for _, annotation := range cloudIdentities {
		if _, has := n.Annotation(annotation); has && n.Is(graph.ServiceAccount) {
			return fmt.Sprintf("the cloud knows %s by its name (%s), so a copy would have no rights there. %s", n, annotation, useStandIn)
		}
	}
	return ""
}

func bindsByName(binding *graph.Node, account string) bool {
	for _, subject := range binding.Get("subjects").Items() {
		if subject.Get("kind").Text() == "ServiceAccount" && subject.Get("name").Text() == account {
			return true
		}
	}
	return false
}

// nameScripts names the objects that a hook asks the API for by name. No copy helps with that.
func (p *plan) nameScripts(t *timeline.Helm, pod *graph.Node) {
	mention := regexp.MustCompile(`(?i)\b(?:get|describe|patch|label|annotate) +(secret|configmap|cm)s?[ /]+["']?([a-z0-9][a-z0-9.-]*)`)
	for s := range pod.Settings("initContainers", "containers") {
		for _, match := range mention.FindAllStringSubmatch(s.Text, -1) {
			key := graph.Key{Type: graph.ConfigMap, Namespace: pod.Key.Namespace, Name: match[2]}
			if strings.EqualFold(match[1], "secret") {
				key.Type = graph.Secret
			}
			if twins := t.Find(key); len(twins) == 1 && t.Ordinary(twins[0]) {
				p.name("%s names %s inside a script (%s), where no copy is put in its place. Mount it instead, and install with `hookorder helm` until then", pod, key, s.Field)
			}
		}
	}
}

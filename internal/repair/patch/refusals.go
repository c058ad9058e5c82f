package patch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// This file names what a patch cannot do, each time with the way that works.

const useStandIn = "Install with `hookorder helm`, or with the target argocd"

// whyNoCopy tells why the helper template cannot meet a need, or is "".
func whyNoCopy(t *timeline.Helm, need timeline.Need) string {
	n, pod := need.Node, need.Pod
	isConfig := n.Is(graph.Secret) || n.Is(graph.ConfigMap)
	switch {
	case timeline.LeftAlone(pod) || timeline.LeftAlone(n):
		return "it or " + n.String() + " is marked " + timeline.SkipAnnotation
	case !t.Ordinary(n) && need.Late:
		return fmt.Sprintf("%s is a hook that comes too late. Give it the annotations that `hookorder check` names", n)
	case !isConfig && !n.Key.IsAccess() && n.Kind != "PriorityClass", n.IsToken():
		return fmt.Sprintf("it needs %s, for which no copy can stand in. %s", n, useStandIn)
	case pod.List != nil || n.List != nil:
		return "it or " + n.String() + " is in a List. " + useStandIn
	case len(pod.Pods) != 1 || !slices.Contains([]string{"spec", "spec.template.spec"}, pod.Pods[0].Spec.String()) || t.Outlives(pod):
		return "its pods go on running when the copies are deleted. " + useStandIn
	case need.Ref.Relation == graph.Aggregates || !n.Get("aggregationRule").IsNull():
		return fmt.Sprintf("it gets rights by aggregation, with %s. %s", n, useStandIn)
	case n.Class() == graph.Bindings && !bindsByName(n, pod.Pods[0].Account.To.Key.Name) && (need.Late || !need.Ref.ToGroup()):
		return fmt.Sprintf("%s does not name its account as a ServiceAccount. %s", n, useStandIn)
	case n.Is(graph.ServiceAccount) && marked(n, cloudIdentity) != "":
		return fmt.Sprintf("the cloud knows %s by its name (%s), so a copy would have no rights there. %s", n, marked(n, cloudIdentity), useStandIn)
	case isConfig && marked(n, filledIn) != "":
		return fmt.Sprintf("a controller fills %s (%s), and would not fill a copy. %s", n, marked(n, filledIn), useStandIn)
	case isConfig && t.FilledIn(n) && len(n.Data()) == 0:
		return fmt.Sprintf("%s is empty until a controller fills it, which would not fill a copy. %s", n, useStandIn)
	}
	return ""
}

// marked returns an annotation or label of an object whose key matches a pattern, or "".
func marked(n *graph.Node, pattern string) string {
	matches := regexp.MustCompile(pattern).MatchString
	for _, list := range []string{"annotations", "labels"} {
		for key := range n.Get("metadata", list).Entries() {
			if matches(key) {
				return key
			}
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

// whyNoSplit tells why a hook's run at pre-install cannot be parted from its other runs, or is "".
func whyNoSplit(t *timeline.Helm, hook *graph.Node) string {
	if !t.Hook(hook).RunsAt(hooks.PreInstall) {
		return ""
	}
	events := t.Hook(hook).Events
	phases := timeline.Listed[timeline.SyncPhase](hook, timeline.ArgoHookAnnotation)
	laterUnderArgoCD := slices.ContainsFunc(phases, func(phase timeline.SyncPhase) bool { return phase != timeline.PreSync && phase.Known() })
	if laterUnderArgoCD && len(events) == 1 && !slices.Equal(phases, []timeline.SyncPhase{"Skip"}) {
		return "Argo CD runs it at " + timeline.JoinPhases(phases) + ", where it must keep its account. Install with `hookorder helm`"
	}
	renamed := slices.ContainsFunc(events, func(e hooks.Event) bool {
		return e != hooks.PreInstall && e != hooks.PreUpgrade && e != hooks.PostDelete
	})
	if referrer := t.ReferrerOfJob(hook.Name, hook); renamed && referrer != nil {
		return fmt.Sprintf("its run at pre-install needs a name of its own, and %s may refer to it by this one. %s", referrer, useStandIn)
	}
	return ""
}

// nameOtherFaults names those that are not for want of an object which could be copied.
func (p *plan) nameOtherFaults(t *timeline.Helm, argoCD bool) {
	const database = "%s connects to %s, a database that no copy can stand in for. "
	synced := timeline.NewArgoCD(t)
	for _, n := range t.Nodes {
		if ref, defined := n.Definition(); defined && t.Ordinary(n) && !slices.ContainsFunc(ref.To.Nodes, timeline.Preinstalled) {
			p.name("%s is a template, and so are resources of its kind. Move it to the folder crds/, or install with `hookorder helm`", t.Definer(ref))
		}
		if argoCD {
			for _, c := range synced.LateDatabases(n) {
				p.name(database+"Turn on the target argocd with --fix early-database, or make it a Sync hook in a wave above the database's", n, c.Services[0])
			}
		} else if t.Hook(n).RunsAt(hooks.PreInstall) {
			for _, c := range t.LateDatabases(n) {
				p.name(database+"Install with `hookorder --fix early-database helm`, or run the hook at post-install", n, c.Services[0])
			}
		}
	}
	for _, need := range t.HookOnlyNeeds() {
		p.name("%s needs %s, which is only a hook of another event. Make that an ordinary object", need.Pod, need.Node)
	}
}

// noteAccount tells where a hook gets another account, if something outside the cluster may know the first by its name.
func (p *plan) noteAccount(hook *graph.Node, late []timeline.Need) {
	for _, need := range late {
		account := need.Node
		annotated := len(account.Get("metadata", "annotations").TextMap())+len(hook.Get("spec", "template", "metadata", "annotations").TextMap()) > 0
		note := fmt.Sprintf("at %s, %s runs as a copy of %s. Whatever knows that account by its name, such as Vault, does not know the copy", need.Phase, hook, account)
		if account.Is(graph.ServiceAccount) && annotated && !slices.Contains(p.notes, note) {
			p.notes = append(p.notes, note)
		}
	}
}

// nameScripts names the objects that a hook asks the API for by name. No copy helps with that.
func (p *plan) nameScripts(t *timeline.Helm, pod *graph.Node) {
	if !t.Hook(pod).RunsAt(hooks.PreInstall, hooks.PostDelete) {
		return
	}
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

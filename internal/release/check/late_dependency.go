package check

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var lateDependency = Rule{
	Name:      "late-dependency",
	Severity:  Error,
	Summary:   "A pod needs something of the release that does not exist yet, or any more.",
	Help:      "Helm creates ordinary objects only after the pre-install and pre-upgrade hooks. Put `hookorder` in front of your helm command, or run `hookorder patch` on the chart.",
	aboutHelm: true,
	argoCD:    (*pass).lateNeeds, // any ordinary object is late for a PreSync pod, not just its new keys
	run: func(p *pass) {
		p.lateNeeds()
		p.newKeys()
		p.hookOnlyNeeds()
	},
}

func (p *pass) lateNeeds() {
	reported := map[[2]*graph.Node]bool{}
	for _, phase := range p.timeline.Phases() {
		for _, needs := range p.lateByPod(phase, reported) {
			fix := p.family.cureLate(p, needs)
			// The heading names the worst that happens: that the pod does not start, if it does not.
			worst := needs[max(0, slices.IndexFunc(needs, func(need timeline.Need) bool { return p.consequence(need) == p.family.hang(need) }))]
			for _, need := range needs {
				f := Finding{Object: need.Pod, Related: need.Node, Cure: fix}
				if need.Ref.From == need.Pod {
					f.Field = need.Ref.Field
				}
				if len(need.Pod.Pods) == 0 {
					f.Example = need.Pod
				}
				why := p.family.whyLate(p, need)
				f.Message = fmt.Sprintf("runs at %s %s, which %s: %s.", phase, howNeeded(need), why, p.consequence(need))
				when, plain := p.family.whenLate(p, need)
				detail := whereNeeded(need)
				if !plain {
					detail = "(" + detail + "), which " + why
				}
				f.Entry = entry(fmt.Sprintf("runs %s, so %s.", when, p.consequence(worst)), need.Node.String(), detail)
				p.report(f)
			}
		}
	}
}

// lateByPod returns the late needs of a phase that have not been reported, for each pod.
// A missing Namespace or CRD is one fault however many hooks it stops, and is laid at a pod's door if it can be.
func (p *pass) lateByPod(phase timeline.Phase, reported map[[2]*graph.Node]bool) [][]timeline.Need {
	late := slices.DeleteFunc(p.timeline.Needs(phase, nil), func(need timeline.Need) bool {
		createdEarly := p.can(installer.WritesToCluster) && p.StandInServes(need)
		copiedByChart := phase == timeline.Phase(hooks.PreUpgrade) && p.Patched(need.Pod) && p.Patchable(need)
		return !need.Late || p.CatchesUp(need) || createdEarly || copiedByChart
	})
	stopsPod := map[*graph.Node]bool{}
	for _, need := range late {
		stopsPod[need.Node] = stopsPod[need.Node] || len(need.Pod.Pods) > 0
	}
	var groups [][]timeline.Need
	for _, need := range late {
		pair := [2]*graph.Node{need.Pod, need.Node}
		if len(need.Pod.Pods) == 0 {
			pair[0] = nil
		}
		if reported[pair] || pair[0] == nil && stopsPod[need.Node] {
			continue
		}
		if reported[pair] = true; len(groups) == 0 || groups[len(groups)-1][0].Pod != need.Pod {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], need)
	}
	return groups
}

// newKeys reports the keys that a pre-upgrade pod reads and the previous revision lacks.
func (p *pass) newKeys() {
	for _, pod := range p.Nodes {
		for _, key := range p.NewKeys(pod) {
			when, fix := "adds only after the hooks", cure.By(cure.StandIn{}).OrInChart(addEarlier)
			switch {
			case !p.Ordinary(key.Node):
				when, fix = "does not add to a hook of other events", adviseInChart("give "+pod.String()+" a pre-upgrade hook of its own with that key, under another name")
			case p.can(installer.WritesToCluster) && !timeline.LeftAlone(key.Node) && !timeline.LeftAlone(pod):
				continue
			case p.Patched(pod) && slices.Contains(key.Ref.Field, "valueFrom"): // the chart points that variable at a copy
				continue
			}
			p.report(Finding{
				Object: pod, Field: key.Ref.Field, Related: key.Node, Keys: []string{key.Name}, Cure: fix,
				Message: fmt.Sprintf("runs at pre-upgrade and needs the key %q of %s (%s), which is new in this revision, and Helm %s: the upgrade times out.",
					key.Name, key.Node, key.Ref.Field, when),
				Entry: entry("runs before Helm creates what is new in this revision, so the upgrade times out.", fmt.Sprintf("%q of %s", key.Name, key.Node), key.Ref.Field.String()),
			})
		}
	}
}

// hookOnlyNeeds reports the ordinary pods that need a hook of another event.
func (p *pass) hookOnlyNeeds() {
	creators := sync.OnceValue(func() writers { return p.writers("create") })
	for _, need := range p.HookOnlyNeeds() {
		severity, outcome := Error, podsCannotStart
		if creator := creators().before(need.Pod, need.Node); creator != nil {
			severity, outcome = Warning, outcome+", unless "+creator.String()+" creates it"
		}
		events := hooks.Join(p.Hook(need.Node).Events...)
		p.report(Finding{
			Object: need.Pod, Field: need.Ref.Field, Related: need.Node, Severity: severity,
			Message: fmt.Sprintf("needs %s (%s), which exists only as a %s hook: %s.", need.Node, need.Ref.Field, events, outcome),
			Cure:    cure.InChart(p.makeOrdinary(need.Node)...),
		})
	}
}

func howNeeded(need timeline.Need) string {
	verb := "and needs"
	if need.Ref.Relation == graph.Makes {
		return fmt.Sprintf("and needs a Secret that is made from %s (%s)", need.Node, need.Ref.Field)
	} else if need.Ref.From == need.Pod && need.Node.Is(graph.ServiceAccount) {
		verb = "as"
	}
	return fmt.Sprintf("%s %s (%s)", verb, need.Node, whereNeeded(need))
}

func whereNeeded(need timeline.Need) string {
	switch {
	case need.Ref.Relation == graph.Grants || need.Ref.Relation == graph.Aggregates || need.Node.Class() == graph.Roles:
		return "for its account's rights"
	case need.Ref.Relation == graph.Makes:
		return "makes a Secret that it uses"
	case need.Ref.From != need.Pod:
		return fmt.Sprintf("%s of %s", need.Ref.Field, need.Ref.From)
	}
	return need.Ref.Field.String()
}

func (p *pass) consequence(need timeline.Need) string {
	switch class := need.Node.Class(); {
	case class == graph.Foundations:
		return "the API server refuses it"
	case class == graph.Roles || class == graph.Bindings || need.Ref.Relation == graph.Grants:
		return "it runs without those rights"
	case need.Ref.Optional:
		return "its pod starts without that"
	case need.Ref.ToPullSecret():
		return "a private image cannot be pulled"
	case need.Pod.Is(graph.BarePod) && class != graph.Config && class != graph.Rest:
		return "the API server refuses it"
	}
	return p.family.hang(need)
}

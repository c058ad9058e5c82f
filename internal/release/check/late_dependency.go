package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

var lateDependency = Rule{
	Name:      "late-dependency",
	Severity:  Error,
	Summary:   "A hook pod needs something of the release that does not exist yet, or any more.",
	Help:      "Helm creates ordinary objects only after the pre-install and pre-upgrade hooks. Put `hookorder` in front of your helm command, or write the annotations that the finding gives.",
	aboutHelm: true,
	run: func(p *pass) {
		p.lateNeeds()
		p.newKeys()
	},
}

func (p *pass) lateNeeds() {
	reported := map[[2]*graph.Node]bool{}
	for _, phase := range p.timeline.Phases() {
		for _, needs := range p.lateByPod(phase, reported) {
			fix := p.installer.cureLate(p, needs)
			for _, need := range needs {
				f := Finding{Object: need.Pod, other: need.Node, Fix: fix}
				if need.Ref.From == need.Pod {
					f.Field = need.Ref.Field
				}
				f.Message = fmt.Sprintf("runs at %s %s, which %s: %s.", phase, howNeeded(need), p.installer.whyLate(p, need), p.consequence(need))
				p.report(f)
			}
		}
	}
}

// lateByPod returns the late needs of a phase that have not been reported, for each pod.
// A missing Namespace or CRD is one fault however many hooks it stops, and is laid at a pod's door if it can be.
func (p *pass) lateByPod(phase timeline.Phase, reported map[[2]*graph.Node]bool) [][]timeline.Need {
	late := slices.DeleteFunc(p.timeline.Needs(phase, nil), func(need timeline.Need) bool {
		return !need.Late || p.options.Early && (p.CreatableEarly(need) || p.StandInEarly(need))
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
			p.report(Finding{
				Object: pod, Field: key.Ref.Field, other: key.Node,
				Message: fmt.Sprintf("runs at pre-upgrade and needs the key %q of %s (%s), which is new in this revision, and Helm adds only after the hooks: the upgrade will time out.",
					key.Name, key.Node, key.Ref.Field),
				Fix: either(useStandIn, "add what is new one upgrade before the hook relies on it"),
			})
		}
	}
}

func howNeeded(need timeline.Need) string {
	switch {
	case need.Ref.Relation == graph.Grants || need.Ref.Relation == graph.Aggregates || need.Node.Class() == graph.Roles:
		return fmt.Sprintf("and needs %s (for its account's rights)", need.Node)
	case need.Ref.Relation == graph.Makes:
		return fmt.Sprintf("and needs a Secret that is made from %s (%s)", need.Node, need.Ref.Field)
	case need.Ref.From != need.Pod:
		return fmt.Sprintf("and needs %s (%s of %s)", need.Node, need.Ref.Field, need.Ref.From)
	case need.Node.Is(graph.ServiceAccount):
		return fmt.Sprintf("as %s (%s)", need.Node, need.Ref.Field)
	default:
		return fmt.Sprintf("and needs %s (%s)", need.Node, need.Ref.Field)
	}
}

func (p *pass) consequence(need timeline.Need) string {
	switch class := need.Node.Class(); {
	case class == graph.Foundations:
		return "the API server will refuse it"
	case class == graph.Roles || class == graph.Bindings || need.Ref.Relation == graph.Grants:
		return "it will run without those rights"
	case need.Ref.Optional:
		return "it will run without it"
	case slices.Contains(need.Ref.Field, "imagePullSecrets"):
		return "a private image cannot be pulled"
	case need.Pod.Is(graph.BarePod) && class != graph.Config && class != graph.Rest:
		return "the API server will refuse it"
	}
	return p.installer.hang(need)
}

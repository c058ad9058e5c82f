package check

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/timeline"
)

var lateDependency = Rule{
	Name:      "late-dependency",
	Severity:  Error,
	Summary:   "A hook pod needs something of the release that does not exist yet, or any more.",
	aboutHelm: true,
	run: func(p *pass) {
		reported := map[[2]*graph.Node]bool{}
		for _, phase := range p.timeline.Phases() {
			for _, need := range p.timeline.Needs(phase, nil) {
				pair := [2]*graph.Node{need.Pod, need.Node}
				if !need.Late || reported[pair] || p.options.Early && (p.CreatableEarly(need) || p.StandInEarly(need)) {
					continue
				}
				reported[pair] = true
				f := Finding{Object: need.Pod, other: need.Node}
				if need.Ref.From == need.Pod {
					f.Field = need.Ref.Field
				}
				why, fix := p.installer.whyLate(p, need)
				f.Message, f.Fix = fmt.Sprintf("runs at %s %s, which %s: %s.", phase, howNeeded(need), why, p.consequence(need)), fix
				p.report(f)
			}
		}
	},
}

func howNeeded(need timeline.Need) string {
	switch {
	case need.Ref.Relation == graph.Grants || need.Ref.Relation == graph.Aggregates:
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

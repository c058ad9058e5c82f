package explain

import (
	"cmp"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/hookorder/hookorder/internal/live/kube"
)

var _ = register(&Kind{
	Reason: "unschedulable",
	Says:   cannotStart,
	Rank:   blocked,
	InPod:  (*look).unschedulable,
})

func (l *look) unschedulable(pod *core.Pod) []Cause {
	message, unscheduled := schedulersWords(pod)
	if !unscheduled {
		return nil
	}
	found := cause("no node takes its pod: %s", message)
	if strings.Contains(message, "node affinity/selector") {
		found = found.andAll(l.unmetLabels(pod))
	}
	// If such a claim has a cause, that ranks first. So it has been bound, and the scheduler has not tried again.
	return one(found.quietIf(strings.Contains(message, "unbound immediate PersistentVolumeClaims")))
}

// unmetLabels tells what a pod asks of a node's labels, and no node has.
func (l *look) unmetLabels(pod *core.Pod) []string {
	nodes, err := l.listIfAllowed(kube.Query{Type: kube.Node, MetadataOnly: true})
	var asked, unmet []string
	for _, requirement := range labelsAskedBy(pod) {
		asked = append(asked, requirement.String())
		meets := func(node *kube.Object) bool { return requirement.Matches(labels.Set(node.GetLabels())) }
		if err == nil && !slices.ContainsFunc(nodes, meets) {
			unmet = append(unmet, requirement.String())
		}
	}
	switch {
	case len(unmet) > 0:
		return []string{"It asks for a node with " + strings.Join(unmet, "; ") + ", and there is none."}
	case len(asked) > 0:
		return []string{"It asks for a node with " + strings.Join(asked, "; ") + "."}
	}
	return nil
}

// labelsAskedBy returns the requirements of a pod's node selector, and of its required node affinity.
func labelsAskedBy(pod *core.Pod) labels.Requirements {
	asked, _ := labels.SelectorFromSet(pod.Spec.NodeSelector).Requirements()
	affinity := cmp.Or(cmp.Or(pod.Spec.Affinity, &core.Affinity{}).NodeAffinity, &core.NodeAffinity{})
	required := cmp.Or(affinity.RequiredDuringSchedulingIgnoredDuringExecution, &core.NodeSelector{})
	operators := map[core.NodeSelectorOperator]selection.Operator{
		core.NodeSelectorOpIn: selection.In, core.NodeSelectorOpNotIn: selection.NotIn,
		core.NodeSelectorOpExists: selection.Exists, core.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
		core.NodeSelectorOpGt: selection.GreaterThan, core.NodeSelectorOpLt: selection.LessThan,
	}
	for _, term := range required.NodeSelectorTerms {
		for _, e := range term.MatchExpressions {
			if requirement, err := labels.NewRequirement(e.Key, operators[e.Operator], e.Values); err == nil {
				asked = append(asked, *requirement)
			}
		}
	}
	return asked
}

// schedulersWords returns why the scheduler has found no node for a pod.
func schedulersWords(pod *core.Pod) (message string, unscheduled bool) {
	for _, c := range pod.Status.Conditions {
		if c.Type == core.PodScheduled && c.Status == core.ConditionFalse {
			message, _, _ = strings.Cut(c.Message, " preemption:")
			return strings.TrimSuffix(message, " no new claims to deallocate,"), true
		}
	}
	return "", false
}

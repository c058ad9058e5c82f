package preflight

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

func (q *inquiry) deletesData(s *step) []check.Finding {
	holdsData := s.node.HoldsData() || s.node.Is(graph.CRD)
	if !holdsData || !q.isDeleted(s) || q.Event == hooks.PreDelete {
		return nil
	}
	keep := cure.Run{Command: q.Kubectl("annotate", s.ref, timeline.ResourcePolicyAnnotation+"=keep"), Effect: "Helm then leaves it"}
	return []check.Finding{found(check.DeletesData, s.node, "is not in the new revision, so Helm deletes it with all that it holds", nil, keep)}
}

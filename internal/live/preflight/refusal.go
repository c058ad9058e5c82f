package preflight

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file turns the API server's no into an error, a warning or nothing.

// A refusal is a no, with what it rests on. One that rests on nothing can never change.
type refusal struct {
	check.Finding
	// onObject is set if it rests on the object as the cluster has it now.
	onObject bool
	grounds  []ground
}

// A ground is a kind of object whose change may change an answer.
type ground struct {
	graph.Type
	resource string
	// bears reports whether one step of that kind does. If it is nil, all do.
	bears func(*step) bool
}

func (g ground) only(bears func(*step) bool) ground {
	g.bears = bears
	return g
}

// readers are tried in turn. Each makes a refusal of the answers that it knows. With isKnown and no refusal, the answer is no fault.
var readers = []func(q *inquiry, s *step, status metav1.Status) (r *refusal, isKnown bool){
	(*inquiry).readWebhook,
	(*inquiry).readPolicy,
	(*inquiry).readForbidden,
	(*inquiry).readMissingNamespace,
	(*inquiry).readImmutable,
	(*inquiry).readInvalid,
	(*inquiry).readAdmission,
	(*inquiry).readServerError,
}

func (q *inquiry) refusedRequest(s *step) []check.Finding {
	if s.err == nil || errors.Is(s.err, kube.ErrNotServed) {
		return nil
	}
	if status, isAnswer := statusOf(s.err); isAnswer {
		for _, read := range readers {
			if r, isKnown := read(q, s, status); isKnown {
				return q.weigh(s, r)
			}
		}
	}
	s.unasked = append(s.unasked, unasked{s.node.String(), q.whyUnasked(s.err)})
	return nil
}

// statusOf returns the API server's answer, if an error is one.
func statusOf(err error) (status metav1.Status, isAnswer bool) {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return answer.Status(), true
	}
	return status, false
}

// weigh returns the finding of a refusal, which may be nil, in the light of all that comes before its step.
func (q *inquiry) weigh(s *step, r *refusal) []check.Finding {
	if r == nil || q.isMendedByDeploy(s, r) {
		return nil
	}
	if r.Severity != check.Error {
		return []check.Finding{r.Finding}
	}
	if doubt := q.doubtOf(s, r); doubt != "" {
		return []check.Finding{softened(r.Finding, doubt)}
	}
	return []check.Finding{r.Finding}
}

// isMendedByDeploy reports whether the no may be only because the deploy has not begun.
func (q *inquiry) isMendedByDeploy(s *step, r *refusal) bool {
	isWrittenBefore := q.rescued[s.ref] || (s.ref.Name != "" && q.byKey[s.node.Key][0] != s)
	if r.onObject && (isWrittenBefore || s.deed == runsHook) {
		return true
	}
	return slices.ContainsFunc(r.grounds, func(g ground) bool { return q.isChanged(g, s) })
}

// isChanged reports whether another step than one changes a ground.
func (q *inquiry) isChanged(g ground, but *step) bool {
	return slices.ContainsFunc(q.changing[g.Type], func(s *step) bool { return s != but && (g.bears == nil || g.bears(s)) })
}

// doubtOf tells why Helm may succeed in spite of a refusal, or is "".
func (q *inquiry) doubtOf(s *step, r *refusal) string {
	isRecentHelm4 := q.Helm.Major > 3 && !q.Helm.CannotAdopt && !q.Helm.RefusesCopies
	if s.deed == deletes && q.Event != hooks.PreDelete && (!isRecentHelm4 || s.live == nil) {
		return "Helm may go on, and leave the object"
	}
	var rights []graph.Right
	if r.onObject {
		rights = rightsTo(s.node.Group, s.resource.Name, kube.Patch, kube.Update, kube.Delete)
	}
	for _, g := range r.grounds {
		rights = append(rights, rightsTo(g.Group, g.resource, kube.Create, kube.Patch, kube.Update, kube.Delete)...)
	}
	if len(rights) == 0 {
		return ""
	}
	if q.Release.HooksUnknown {
		return "a hook may change that"
	}
	for _, earlier := range q.steps[:s.index] {
		runsFirst := earlier.deed == runsHook || (earlier.deed == writes && s.deed == runsHook)
		if runsFirst && q.mayUse(earlier.node, rights, s.ref.Namespace) {
			return fmt.Sprintf("%s runs first, and may change that", earlier.node)
		}
	}
	return ""
}

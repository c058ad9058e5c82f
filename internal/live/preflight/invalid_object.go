package preflight

import (
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

const admissionGroup = "admissionregistration.k8s.io"

var (
	definitions      = ground{Type: graph.CRD, resource: "customresourcedefinitions"}
	services         = ground{Type: graph.Service, resource: "services"}
	mutatingWebhooks = ground{Type: graph.Type{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}, resource: "mutatingwebhookconfigurations"}
	mutatingPolicies = ground{Type: graph.Type{Group: admissionGroup, Kind: "MutatingAdmissionPolicy"}, resource: "mutatingadmissionpolicies"}
)

// unreadableWordings start the answers to an object that does not fit its type. For an apply, that is a 500.
var unreadableWordings = []string{"cannot be handled as a", "failed to create typed patch object", "strict decoding error"}

func isMalformed(status metav1.Status) bool {
	isUnreadable := slices.ContainsFunc(unreadableWordings, func(words string) bool { return strings.Contains(status.Message, words) })
	return isUnreadable || (status.Code == http.StatusUnprocessableEntity && len(causesOf(status)) > 0)
}

func (q *inquiry) readInvalid(s *step, status metav1.Status) (*refusal, bool) {
	if !isMalformed(status) || s.deed == deletes {
		return nil, false
	}
	if q.isMendedByAdmission(s) || q.isDefinedByInstall(s) {
		return nil, true
	}
	r := &refusal{Finding: q.invalid(s, status), grounds: q.schemaGrounds(s)}
	if isTaken(status) {
		r.onObject = !s.isAbsent
		r.grounds = append(r.grounds, services.only(func(other *step) bool { return !other.isAbsent }))
		return r, true
	}
	if s.isAbsent {
		return r, true
	}
	if alone, isInvalid := q.faultByItself(s); isInvalid { // the answer to a patch may name no field
		r.Finding = q.invalid(s, alone)
		return r, true
	}
	r.onObject = true
	r.Cure.Ways = append(r.Cure.Ways, cure.Advice("set the field that it clashes with to null: the live object has that"))
	if q.method.migrates { // after which the apply removes more than this one did
		r.Finding = softened(r.Finding, "Helm may get past that, since it first takes over the fields that it has patched")
	}
	return r, true
}

func (q *inquiry) invalid(s *step, status metav1.Status) check.Finding {
	var rows []check.Row
	for _, cause := range causesOf(status) {
		rows = append(rows, q.causeRow(s, cause))
	}
	if s.node.Is(graph.Secret) || s.node.Is(graph.ConfigMap) { // for which the server may name no key
		for _, path := range s.node.UnquotedData() {
			rows = append(rows, check.Row{Name: path + " is not a string", Detail: "put it in quotes"})
		}
	}
	if len(rows) == 0 {
		rows = q.quoted(withoutValues(status.Message))
	}
	return found(check.InvalidObject, s.node, "is invalid", rows, cure.Advice("correct that in the chart or its values"))
}

// faultByItself asks whether the object could be created. If so, only its merge with the live one is at fault.
func (q *inquiry) faultByItself(s *step) (status metav1.Status, isInvalid bool) {
	request := kube.Creating(s.wanted)
	request.Strict = q.method.applies
	status, _ = statusOf(q.try(s, request).Err)
	return status, isMalformed(status) && !isTaken(status) && !isFromPolicy(status) && !isFromWebhook(status)
}

// isTaken reports whether some Service has a port or an address already.
func isTaken(status metav1.Status) bool { return strings.Contains(status.Message, "already allocated") }

// schemaGrounds returns what decides which fields a custom resource may have.
func (q *inquiry) schemaGrounds(s *step) []ground {
	if isBuiltIn(s.ref.Type) {
		return nil
	}
	return []ground{definitions.only(func(crd *step) bool { return defines(crd.node, s.node) })}
}

func defines(crd, n *graph.Node) bool {
	return crd.Is(graph.CRD) && crd.BodyEntry("spec", "group").Text() == n.Group && crd.BodyEntry("spec", "names").Get("kind").Text() == n.Kind
}

// isDefinedByInstall reports whether a real install would first take the object's CRD from crds/, which a dry run does not.
func (q *inquiry) isDefinedByInstall(s *step) bool {
	installsCRDs := q.Event == hooks.PreInstall && q.Command.DryRun() && !q.Command.On("skip-crds")
	return installsCRDs && q.chartDefines(s)
}

// chartDefines reports whether the folders crds/ have the kind of a step's object.
func (q *inquiry) chartDefines(s *step) bool {
	return q.Chart != nil && !isBuiltIn(s.ref.Type) && slices.ContainsFunc(q.crds(), func(crd *graph.Node) bool { return defines(crd, s.node) })
}

// isMendedByAdmission reports whether the deploy first brings something that may fill in an object. Helm creates webhooks after the built-in kinds.
func (q *inquiry) isMendedByAdmission(s *step) bool {
	comesFirst := func(other *step) bool { return other.index < s.index || !isBuiltIn(s.ref.Type) }
	return q.isChanged(mutatingWebhooks.only(comesFirst), s) || q.isChanged(mutatingPolicies.only(comesFirst), s)
}

// droppedFields are those of which the server only warns.
func (q *inquiry) droppedFields(s *step) []check.Finding {
	var rows []check.Row
	for _, warning := range s.warnings {
		if field, isUnknown := strings.CutPrefix(warning, "unknown field "); isUnknown {
			rows = append(rows, check.Row{Name: strings.Trim(field, `"`)})
		}
	}
	if len(rows) == 0 || q.isDefinedByInstall(s) {
		return nil
	}
	f := found(check.InvalidObject, s.node, "has a field that the cluster does not know, and drops", rows, cure.Advice("correct its name or its place"))
	return q.weigh(s, &refusal{Finding: asWarning(f), grounds: q.schemaGrounds(s)})
}

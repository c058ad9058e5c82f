package preflight

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

var (
	validatingWebhooks = ground{Type: graph.Type{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}, resource: "validatingwebhookconfigurations"}
	policies           = ground{Type: graph.Type{Group: admissionGroup, Kind: "ValidatingAdmissionPolicy"}, resource: "validatingadmissionpolicies"}
	policyBindings     = ground{Type: graph.Type{Group: admissionGroup, Kind: "ValidatingAdmissionPolicyBinding"}, resource: "validatingadmissionpolicybindings"}
	quotas             = ground{Type: graph.Type{Kind: "ResourceQuota"}, resource: "resourcequotas"}
	limitRanges        = ground{Type: graph.Type{Kind: "LimitRange"}, resource: "limitranges"}
	storageClasses     = ground{Type: graph.Type{Group: "storage.k8s.io", Kind: "StorageClass"}, resource: "storageclasses"}
)

const changeEither = cure.Advice("change the object, or what refuses it")

func isFromWebhook(status metav1.Status) bool {
	return strings.Contains(status.Message, `admission webhook "`) || strings.Contains(status.Message, "failed calling webhook")
}

// readWebhook gives only a warning: a webhook may deny every dry run, or be down for a moment.
func (q *inquiry) readWebhook(s *step, status metav1.Status) (*refusal, bool) {
	if !isFromWebhook(status) {
		return nil, false
	}
	if strings.Contains(status.Message, "does not support dry run") {
		s.unasked = append(s.unasked, unasked{s.node.String(), status.Message})
		return nil, true
	}
	f := found(check.Denied, s.node, "is refused by a webhook, as a dry run", q.quoted(status.Message), changeEither)
	if strings.Contains(status.Message, "failed calling webhook") {
		f = found(check.Denied, s.node, "needs a webhook that does not answer", q.quoted(status.Message), cure.Advice("bring that webhook back"))
	}
	return &refusal{Finding: asWarning(f), grounds: webhookGrounds(status)}, true
}

// webhookGrounds are the configurations that have the webhook of an answer.
func webhookGrounds(status metav1.Status) []ground {
	hasIt := func(configuration *step) bool {
		return slices.ContainsFunc(configuration.node.Get("webhooks").Items(), func(webhook manifest.Value) bool {
			return strings.Contains(status.Message, strconv.Quote(webhook.Get("name").Text()))
		})
	}
	return []ground{validatingWebhooks.only(hasIt), mutatingWebhooks.only(hasIt)}
}

var policyDenial = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)ValidatingAdmissionPolicy '(.*?)'(?: with binding '(.*?)')? denied request: (.*)`)
})

func isFromPolicy(status metav1.Status) bool { return policyDenial().MatchString(status.Message) }

func (q *inquiry) readPolicy(s *step, status metav1.Status) (*refusal, bool) {
	denial := policyDenial().FindStringSubmatch(status.Message)
	if denial == nil {
		return nil, false
	}
	policy, binding, words := denial[1], denial[2], denial[3]
	if q.isMendedByAdmission(s) {
		return nil, true
	}
	r := &refusal{
		Finding:  found(check.Denied, s.node, "is refused by the admission policy "+policy, q.quoted(words), changeEither),
		onObject: !s.isAbsent,
		grounds:  []ground{policies.only(named(policy)), policyBindings.only(named(binding)), namespaces.only(named(s.ref.Namespace))},
	}
	if s.deed == deletes {
		r.Finding = found(check.Denied, s.node, "cannot be deleted: the admission policy "+policy+" refuses that", q.quoted(words),
			cure.Advice("meet the policy's terms, or have its owner lift it"))
	}
	if strings.HasPrefix(words, "failed to configure") || q.mayChangeParameters(binding) {
		r.Finding = softened(r.Finding, "that may change with the policy's parameters")
	}
	return r, true
}

func named(name string) func(*step) bool { return func(s *step) bool { return s.ref.Name == name } }

// mayChangeParameters reports whether a policy is known to take its parameters from an object that the deploy may write.
func (q *inquiry) mayChangeParameters(binding string) bool {
	kind := kube.Kind{APIVersion: admissionGroup + "/v1", Kind: policyBindings.Kind}
	live, _ := q.Cluster.Get(q.ctx, kind.Named("", binding))
	if live == nil {
		return false
	}
	_, bySelector, _ := unstructured.NestedFieldNoCopy(live.Object, "spec", "paramRef", "selector")
	name := kube.Text(live, "spec", "paramRef", "name")
	return bySelector || (name != "" && slices.ContainsFunc(q.steps, named(name)))
}

// readAdmission is for the API server's other admission plugins. Most of what they refuse may pass.
func (q *inquiry) readAdmission(s *step, status metav1.Status) (*refusal, bool) {
	if status.Code != http.StatusForbidden {
		return nil, false
	}
	words := reasonForbidden(status)
	r := &refusal{Finding: found(check.Denied, s.node, "is refused", q.quoted(words), changeEither)}
	switch {
	case s.node.Is(graph.BarePod): // which is judged as any pod is
		return nil, true
	case strings.Contains(words, "must support resize"):
		r.onObject, r.grounds = true, []ground{storageClasses}
	case strings.Contains(words, "usage per PersistentVolumeClaim"):
		r.grounds = []ground{limitRanges}
	default:
		r.Finding, r.grounds = asWarning(r.Finding), []ground{quotas}
		r.onObject = s.deed == runsHook && !s.isAbsent // a quota counts the old hook too
	}
	return r, true
}

// reasonForbidden returns the words of a 403, without the object's name.
func reasonForbidden(status metav1.Status) string {
	_, reason, _ := strings.Cut(status.Message, "is forbidden: ")
	return cmp.Or(reason, status.Message)
}

func (q *inquiry) readServerError(s *step, status metav1.Status) (*refusal, bool) {
	if status.Code < http.StatusInternalServerError || status.Code == http.StatusGatewayTimeout {
		return nil, false
	}
	heading := fmt.Sprintf("gets the status %d from the API server", status.Code)
	words, _, _ := strings.Cut(withoutValues(status.Message), " (") // then follows the object's name
	f := found(check.Denied, s.node, heading, q.quoted(words), cure.Advice("try again when the API server is well"))
	return &refusal{Finding: asWarning(f)}, true
}

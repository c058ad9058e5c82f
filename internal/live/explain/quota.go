package explain

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// quotaRefusal reads "exceeded quota: small, requested: cpu=1,pods=1, used: ...".
var quotaRefusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`exceeded quota: ([^,\s]+), requested: (\S+), used`)
})

// quotaPasses tells whether a quota that has refused a pod may let the next one pass.
// A controller tries again only after a pause that grows, so its last refusal may be out of date.
func (l *look) quotaPasses(message string) Passing {
	namespace := l.awaited.Namespace
	match := quotaRefusal().FindStringSubmatch(message)
	if match == nil {
		return ByItself
	}
	live, _ := l.fetch(kube.Quota.Named(namespace, match[1]))
	if live == nil {
		return ByItself
	}
	quota, full := kube.As[core.ResourceQuota](live).Status, false
	for request := range strings.SplitSeq(match[2], ",") {
		name, amount, _ := strings.Cut(request, "=")
		needed, _ := resource.ParseQuantity(amount)
		limit, limited := quota.Hard[core.ResourceName(name)]
		if limited && needed.Cmp(limit) > 0 {
			return ByPerson
		}
		needed.Add(quota.Used[core.ResourceName(name)])
		full = full || (limited && needed.Cmp(limit) > 0)
	}
	// A pod of any release makes room once it has gone.
	pods, _ := l.list(kube.Query{Type: kube.Pod, Namespace: namespace, MetadataOnly: true})
	if !full || slices.ContainsFunc(pods, func(pod *kube.Object) bool { return pod.GetDeletionTimestamp() != nil }) {
		return ByItself
	}
	return ByOthers
}

package check

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

var missingFinalizers = Rule{
	Name:     "missing-finalizers",
	Severity: Note,
	Summary:  "A controller may update a custom resource and create workloads, but not update its finalizers.",
	Help:     "Where OwnerReferencesPermissionEnforcement is on, it cannot create what such a resource owns. Grant update on RESOURCE/finalizers.",
	run: func(p *pass) {
		controllers, seen := newControllers(p.Graph), map[*graph.Referent]bool{}
		for _, n := range p.Nodes {
			for _, pod := range n.Pods {
				account := pod.Account.To
				if !n.LongRunning() || seen[account] {
					continue
				}
				seen[account] = true
				lacking := controllers.cannotFinalize(account)
				if len(lacking) == 0 {
					continue
				}
				resource, _, _ := strings.Cut(lacking[0], ".")
				f := Finding{
					Object: n, Field: pod.Account.Field, Keys: lacking,
					Message: fmt.Sprintf("runs as %s (%s), which may watch and update %s and create workloads, but not update %s/finalizers: "+
						"where OwnerReferencesPermissionEnforcement is on, as on OpenShift, it cannot create what such a resource owns.",
						account.Key, pod.Account.Field, enumerate(lacking), resource),
					Cure: cure.By(
						cure.Provided{Condition: "it sets owner references to them", Action: cure.Advice("grant update on the finalizers")},
						cure.Fix("finalizers="+lacking[0]),
					),
				}
				if len(account.Nodes) > 0 {
					f.Related = account.Nodes[0]
				}
				p.report(f)
			}
		}
	},
}

// mostTold bounds the work for an account with rights on thousands of resources.
const mostTold = 32

var workloadResources = map[string][]string{
	"":      {"pods"},
	"apps":  {"deployments", "statefulsets", "daemonsets", "replicasets"},
	"batch": {"jobs", "cronjobs"},
}

// controllers audits what accounts may do to the custom resources that roles name.
type controllers struct {
	resources                                []graph.Right // with no verb
	update, watch, finalize, createWorkloads *graph.Audit
}

func newControllers(g *graph.Graph) controllers {
	named := map[graph.Right]bool{}
	for _, n := range g.Nodes {
		for _, rule := range n.Rules() {
			for r := range graph.RightsIn(rule) {
				if (r.Verb == "update" || r.Verb == "*") && isCustomGroup(r.Group) && !strings.ContainsAny(r.Resource, "*/") {
					named[graph.Right{Group: r.Group, Resource: r.Resource}] = true
				}
			}
		}
	}
	resources := slices.SortedFunc(maps.Keys(named), func(a, b graph.Right) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Group, b.Group))
	})
	audit := func(verb, suffix string) *graph.Audit {
		rights := make([]graph.Right, len(resources))
		for i, r := range resources {
			rights[i] = graph.Right{Verb: verb, Group: r.Group, Resource: r.Resource + suffix}
		}
		return graph.NewAudit(rights...)
	}
	var create []graph.Right
	for group, workloads := range workloadResources {
		for _, resource := range workloads {
			create = append(create, graph.Right{Verb: "create", Group: group, Resource: resource})
		}
	}
	return controllers{resources, audit("update", ""), audit("watch", ""), audit("update", "/finalizers"), graph.NewAudit(create...)}
}

// cannotFinalize returns the resources that an account controls and cannot
// finalize: the first few, as RESOURCE.GROUP.
func (c controllers) cannotFinalize(account *graph.Referent) []string {
	if len(c.resources) == 0 || c.createWorkloads.Held(account).Sign() == 0 {
		return nil
	}
	lacking := new(big.Int).And(c.update.Held(account), c.watch.Held(account))
	lacking.AndNot(lacking, c.finalize.Held(account))
	var names []string
	for lacking.Sign() != 0 && len(names) < mostTold {
		i := int(lacking.TrailingZeroBits())
		names = append(names, c.resources[i].Resource+"."+c.resources[i].Group)
		lacking.SetBit(lacking, i, 0)
	}
	return names
}

// isCustomGroup tells the groups of CRDs from those of Kubernetes, which have no
// dot or are one word before k8s.io.
func isCustomGroup(group string) bool {
	word, reserved := strings.CutSuffix(group, ".k8s.io")
	if reserved {
		return strings.Contains(word, ".") && !slices.Contains([]string{"rbac.authorization", "flowcontrol.apiserver", "internal.apiserver"}, word) ||
			word == "autoscaling" || word == "app"
	}
	return strings.Contains(group, ".")
}

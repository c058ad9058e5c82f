package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/graph"
)

var missingFinalizers = Rule{
	Name:     "missing-finalizers",
	Severity: Note,
	Summary:  "A controller may update a custom resource and create workloads, but not update its finalizers.",
	run: func(p *pass) {
		ledger, seen := graph.Ledger{}, map[*graph.Target]bool{}
		for _, n := range p.Nodes {
			for _, pod := range n.Pods {
				account := pod.Account.To
				if !n.LongRunning() || seen[account] {
					continue
				}
				seen[account] = true
				lacking := lackingFinalizers(ledger.Rights(account))
				if len(lacking) == 0 {
					continue
				}
				f := Finding{
					Object: n, Field: pod.Account.Field,
					Message: fmt.Sprintf("runs as %s (%s), which may watch and update %s and create workloads, but not update %s/finalizers: "+
						"where OwnerReferencesPermissionEnforcement is on, as on OpenShift, it cannot create what such a resource owns.",
						account.Key, pod.Account.Field, enumerate(lacking), lacking[0][:strings.Index(lacking[0], ".")]),
					Fix: "if it sets owner references to them, grant update on the finalizers, or pass --fix finalizers=" + lacking[0],
				}
				if len(account.Nodes) > 0 {
					f.other = account.Nodes[0]
				}
				p.report(f)
			}
		}
	},
}

var workloadResources = map[string][]string{
	"":      {"pods"},
	"apps":  {"deployments", "statefulsets", "daemonsets", "replicasets"},
	"batch": {"jobs", "cronjobs"},
}

// lackingFinalizers returns, as RESOURCE.GROUP, the custom resources that the
// rights are a controller's for, but for their finalizers.
func lackingFinalizers(rights graph.Sum) []string {
	createsWorkloads := false
	for group, resources := range workloadResources {
		for _, resource := range resources {
			createsWorkloads = createsWorkloads || rights.Allow(graph.Right{Verb: "create", Group: group, Resource: resource}, "")
		}
	}
	if !createsWorkloads {
		return nil
	}
	var lacking []string
	for _, part := range rights {
		for r := range part {
			update, watch := r, r
			update.Verb, watch.Verb = "update", "watch"
			if isCustomGroup(r.Group) && !strings.ContainsAny(r.Resource, "*/") &&
				rights.Allow(update, "") && rights.Allow(watch, "") && !rights.Allow(update, "finalizers") {
				lacking = append(lacking, r.Resource+"."+r.Group)
			}
		}
	}
	slices.Sort(lacking)
	return slices.Compact(lacking)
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

package check

import (
	"cmp"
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
		cache, index, seen := graph.RightsCache{}, unfinalized{}, map[*graph.Referent]bool{}
		for _, n := range p.Nodes {
			for _, pod := range n.Pods {
				account := pod.Account.To
				if !n.LongRunning() || seen[account] {
					continue
				}
				seen[account] = true
				lacking := index.lacking(cache.Rights(account))
				if len(lacking) == 0 {
					continue
				}
				resource, _, _ := strings.Cut(lacking[0], ".")
				f := Finding{
					Object: n, Field: pod.Account.Field,
					Message: fmt.Sprintf("runs as %s (%s), which may watch and update %s and create workloads, but not update %s/finalizers: "+
						"where OwnerReferencesPermissionEnforcement is on, as on OpenShift, it cannot create what such a resource owns.",
						account.Key, pod.Account.Field, enumerate(lacking), resource),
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

// unfinalized holds, for each part of an account's rights, the custom resources that
// it may update but not finalize. Many accounts can share one large part.
type unfinalized map[*graph.Rights][]graph.Right

func (s unfinalized) in(part *graph.Rights) []graph.Right {
	if _, known := s[part]; !known {
		var updates []graph.Right
		for r := range *part {
			if r.Verb = "update"; isCustomGroup(r.Group) && !strings.ContainsAny(r.Resource, "*/") && part.Allow(r, "") && !part.Allow(r, "finalizers") {
				updates = append(updates, r)
			}
		}
		slices.SortFunc(updates, func(a, b graph.Right) int {
			return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Group, b.Group))
		})
		s[part] = slices.Compact(updates)
	}
	return s[part]
}

// lacking returns the resources that an account controls and cannot finalize: the
// first few, as RESOURCE.GROUP.
func (s unfinalized) lacking(rights graph.AccountRights) []string {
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
		for _, update := range s.in(part) {
			watch, name := graph.Right{Verb: "watch", Group: update.Group, Resource: update.Resource}, update.Resource+"."+update.Group
			if !rights.Allow(watch, "") || rights.Allow(update, "finalizers") || slices.Contains(lacking, name) {
				continue
			}
			if lacking = append(lacking, name); len(lacking) > mostNamed {
				return append(lacking[:mostNamed-1], "more")
			}
		}
	}
	return lacking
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

package postrender

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// Allocation stands in for work here: unlike time, it does not depend on the machine's load.
func TestWorkGrowsLinearly(t *testing.T) {
	for name, application := range map[string]doc{
		"a group with every right": obj("ServiceAccount/aN") + pod("Deployment/dN", "serviceAccountName: aN") +
			obj("Role/rN", strings.Replace(controller, "x.io", "gN.io", 1)+"]") +
			bind("RoleBinding/bN", "Role/rN", "kind: ServiceAccount, name: aN", "kind: Group, name: 'system:serviceaccounts'"),
		"a shared aggregated role": obj("ServiceAccount/aN") + pod("Deployment/dN", "serviceAccountName: aN") +
			obj("ClusterRole/rN", strings.Replace(controller, "x.io", "gN.io", 1)+"]").meta("labels: {part: x}") +
			obj("ClusterRole/all", "aggregationRule: {clusterRoleSelectors: [matchLabels: {part: x}]}") +
			bind("RoleBinding/ownN", "ClusterRole/rN", "kind: ServiceAccount, name: aN") + bind("RoleBinding/allN", "ClusterRole/all", "kind: ServiceAccount, name: aN"),
		"a chain of aggregated roles": pod("Deployment/dN", "serviceAccountName: aN") + bind("RoleBinding/bN", "ClusterRole/cN", "kind: ServiceAccount, name: aN") +
			obj("ClusterRole/cN", strings.Replace(controller, "x.io", "gN.io", 1)+"]", "aggregationRule: {clusterRoleSelectors: [matchLabels: {link: cP}]}").meta("labels: {link: cN}"),
		"one account":              pod("Job/jN", asA).at("pre-install") + obj("Role/rN") + bind("RoleBinding/bN", "Role/rN", subjectA),
		"workloads that are hooks": obj("ServiceAccount/aN") + pod("Deployment/dN", "serviceAccountName: aN").at("pre-install"),
		"one name":                 earlyJob + accountA + appA + roleR + bindingB,
		"a single ring":            obj("ConfigMap/cN").with("config.kubernetes.io/depends-on: /ConfigMap/cP"),
	} {
		allocated := func(n int) float64 {
			var in strings.Builder
			for i := range n {
				in.WriteString(strings.NewReplacer("N", fmt.Sprint(i), "cP", fmt.Sprint("c", (i+1)%n)).Replace(string(application)))
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := (Renderer{demo(TargetHelm4)}).Render(strings.NewReader(in.String())); err != nil {
				t.Fatal(err)
			}
			judge(t, demo(""), in.String()+string(accountA))
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		few := map[bool]int{false: 200, true: 50}[testing.Short()]
		if fixed := allocated(0); allocated(10*few)-fixed > 14*(allocated(few)-fixed) {
			t.Errorf("%s: ten times the objects take over 14 times the memory", name)
		}
	}
}

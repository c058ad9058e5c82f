package postrender

import (
	"fmt"
	"io"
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
		"hooks that share all rights": obj("ServiceAccount/aN") + pod("Job/jN", "serviceAccountName: aN").at("pre-install") + obj("Role/rN") +
			bind("RoleBinding/bN", "Role/rN", "kind: Group, name: 'system:serviceaccounts'"),
		"one name":      earlyJob + accountA + appA + roleR + bindingB,
		"a single ring": obj("ConfigMap/cN").with("config.kubernetes.io/depends-on: /ConfigMap/cP"),
	} {
		allocated := func(run func(Renderer, io.Reader) (*Result, error), n int) float64 {
			var in strings.Builder
			for i := range n {
				in.WriteString(strings.NewReplacer("Name", "Name", "N", fmt.Sprint(i), "cP", fmt.Sprint("c", (i+1)%n)).Replace(string(application)))
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if _, err := run(Renderer{demo(TargetHelm4)}, strings.NewReader(in.String()+string(accountA))); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		few := map[bool]int{false: 200, true: 50}[testing.Short()]
		for command, run := range map[string]func(Renderer, io.Reader) (*Result, error){"render": Renderer.Render, "check": Renderer.Check} {
			if fixed := allocated(run, 0); allocated(run, 10*few)-fixed > 14*(allocated(run, few)-fixed) {
				t.Errorf("%s, %s: ten times the objects take over 14 times the memory", name, command)
			}
		}
	}
}

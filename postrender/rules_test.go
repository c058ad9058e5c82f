package postrender

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/check"
)

func TestRules(t *testing.T) {
	connects := func(setting string) doc {
		return pod("Job/j", "containers: [{"+setting+"}]").at("pre-install") + obj("Service/db", "spec: {ports: [port: 5432]}") + obj("Service/web", "spec: {ports: [port: 80]}")
	}
	waits := func(container string) doc { return pod("Deployment/d", "initContainers: [{"+container+"}]") }
	migration := obj("Job/migrate").at("post-install")
	controls := func(more string) doc { return appA + bindingB + obj("Role/r", controller+more+"]") }
	grant := func(subjects ...string) doc {
		return accountA + bind("ClusterRoleBinding/b", "ClusterRole/view", subjects...)
	}

	// For each rule: what must raise it, and what must not.
	for rule, c := range map[string]struct{ faulty, sound []doc }{
		"late-dependency": {
			[]doc{
				earlyJob + accountA, earlyJob + accountA.at("post-install"), earlyJob + accountA.at("pre-install").weight(1),
				pod("Job/j", asA).at("post-upgrade") + accountA.at("pre-install").brief(),
				pod("Job/j", "").at("pre-install").meta("namespace: own") + obj("Namespace/own"),
				pod("Job/j", "").at("pre-install") + bind("RoleBinding/b", "ClusterRole/view", "kind: ServiceAccount, name: default"),
			},
			[]doc{
				earlyJob, earlyJob + accountA.at("pre-install"), earlyJob + accountA.meta("namespace: other"),
				pod("Job/j", asA).at("post-upgrade") + accountA.at("pre-install"), pod("Job/j", asA).at("post-delete") + accountA.with(keep),
				earlyJob + accountA.at("pre-install") + bindingB.at("post-install") + pod("Job/other", asA).at("post-install"),
			},
		},
		"subject-namespace": {
			[]doc{grant(subjectA + ", namespace: other"), grant(subjectA), grant("kind: User, name: 'system:serviceaccount:other:a'")},
			[]doc{
				grant(subjectA + ", namespace: demo"), grant(subjectA+", namespace: other", subjectA+", namespace: demo"),
				grant(subjectA+", namespace: other", "kind: Group, name: 'system:serviceaccounts:demo'"),
				obj("ServiceAccount/default") + grant("kind: ServiceAccount, name: default, namespace: other"),
			},
		},
		"hook-annotation": {
			[]doc{
				accountA.meta("labels: {helm.sh/hook: pre-install}"), accountA.at("preinstall"), accountA.at("test").at("test"),
				accountA.with("helm.sh/hook-weights: '1'"), accountA.with("helm.sh/hook-weight: 1"), accountA.with("helm.sh/hook-weight: '1.5'"),
				accountA.at("test").with("helm.sh/hook-delete-policy: hook-success"), bindingB.at("pre-install") + roleR,
			},
			[]doc{accountA.at("' Pre-Install, test-success'").weight(-1).brief(), accountA.meta("labels: {helm.sh/chart: webhook}"), bindingB.at("post-install") + roleR},
		},
		"late-service": {
			[]doc{
				connects("env: [{name: DB_HOST, value: db}]"), connects("args: ['postgres://u:p@db.demo.svc/x']"), connects("command: [psql, -h, db]"),
				pod("Job/j", "containers: [args: ['s:80']]").at("pre-install") + obj("Service/s", "spec: {selector: {a: b}}") +
					obj("StatefulSet/s", "spec: {template: {metadata: {labels: {a: b}}}}"),
			},
			[]doc{connects("env: [{name: DB_NAME, value: db}]"), connects("args: ['http://web:80']"), connects("args: ['postgres://db:p@elsewhere/db']"), connects("args: ['db.other.svc']")},
		},
		"recreated-account": {
			[]doc{appA + accountA.at("pre-upgrade"), appA + accountA.at("pre-install").brief()},
			[]doc{appA + accountA.at("pre-install"), appA + accountA.at("pre-install").brief() + accountA, earlyJob + accountA.at("pre-upgrade")},
		},
		"leftover-hook": {
			[]doc{roleR.at("pre-install"), accountA.at("post-delete") + accountA},
			[]doc{roleR.at("pre-install").brief(), roleR.at("pre-install") + roleR, secretS.at("pre-install")},
		},
		"wait-deadlock": {
			[]doc{waits("args: [wait, job/migrate]") + migration, waits("name: wait-for-migrations") + migration},
			[]doc{waits("args: [wait, job/migrate]") + obj("Job/migrate"), waits("name: wait-for-db") + migration, waits("args: [migrate]") + migration},
		},
		"stale-config": {
			[]doc{pod("Job/j", readsS).at("pre-upgrade") + secretS, pod("Job/j", readsS).at("pre-rollback") + secretS},
			[]doc{pod("Job/j", readsS).at("post-upgrade") + secretS, pod("Job/j", readsS).at("pre-upgrade") + secretS.at("pre-upgrade").weight(-1)},
		},
		"missing-finalizers": {
			[]doc{controls(""), controls(", {apiGroups: [x.io], resources: [things/*], verbs: [update]}"), controls(", {apiGroups: [x.io], resources: [things/finalizers], verbs: [patch]}")},
			[]doc{
				controls(", {apiGroups: ['*'], resources: ['*/finalizers'], verbs: [update]}"), doc(strings.Replace(string(controls("")), "create", "get", 1)),
				controls("") + bind("RoleBinding/all", "ClusterRole/cluster-admin", "kind: Group, name: 'system:serviceaccounts'"),
			},
		},
		"default-account": {
			[]doc{pod("Deployment/d", "x: y") + pod("Job/j", "x: y"), pod("Job/j", "serviceAccountName: default")},
			[]doc{appA, pod("Job/j", "x: y").at("test")},
		},
		"missing-reference": {
			[]doc{appA, bindingB},
			[]doc{appA + accountA, bind("RoleBinding/b", "ClusterRole/'system:auth-delegator'", subjectA), pod("Job/j", readsS)},
		},
		"immutable-job": {
			[]doc{obj("Job/init"), obj("Job/init-s3")},
			[]doc{obj("Job/init-12"), obj("Job/init").at("post-install"), obj("Job/''").meta("generateName: init-")},
		},
	} {
		for _, in := range c.faulty {
			if got := found(judge(t, demo(""), string(in)), rule); len(got) != 1 {
				t.Errorf("%s: got %q for\n%s", rule, got, in)
			}
		}
		for _, in := range c.sound {
			if got := found(judge(t, demo(""), string(in)), rule); len(got) != 0 {
				t.Errorf("false alarm %q for\n%s", got, in)
			}
		}
	}
}

func TestIgnores(t *testing.T) {
	const rule = "late-dependency"
	for _, in := range []doc{earlyJob.with("hookorder/ignore: x, "+rule) + accountA, earlyJob + accountA.with("hookorder/ignore: "+rule)} {
		equal(t, string(in), found(judge(t, demo(""), string(in))), nil)
	}
	for ignore, left := range map[Ignore]int{
		{Rule: rule}: 0, {Object: "j"}: 0, {rule, "Job/*"}: 0, {rule, "Job/demo/j"}: 0, {Rule: "stale-config"}: 1, {rule, "Pod/j"}: 1,
	} {
		equal(t, ignore.Rule+" "+ignore.Object, len(judge(t, Options{Namespace: "demo", Ignore: []Ignore{ignore}}, string(earlyJob+accountA)).Findings), left)
	}
}

func TestRulesThatNeedANamespaceSaySo(t *testing.T) {
	in := cases(t)["binding-wrong-namespace"]
	equal(t, "without one", judge(t, Options{}, in).Skipped, []string{"subject-namespace"})
	equal(t, "with one", judge(t, demo(""), in).Skipped, nil)
}

func TestCheckForMarketplace(t *testing.T) {
	in := string(obj("Job/a").at("post-install") + obj("Pod/b").at("test") + secretS.meta("labels:"))
	equal(t, "refused", found(judge(t, demo(TargetMarketplace), in), "hook-annotation"), []string{"hook-annotation Job/a", "hook-annotation Secret/s"})
	equal(t, "refused after the repair", found(render(t, demo(TargetMarketplace), in)), nil)
}

func TestManualHasEveryRule(t *testing.T) {
	section := regexp.MustCompile("(?s)\n## ([a-z-]+)\n\n\\*\\*(\\w+)\\.\\*\\* ([^\n]+)\n.*?```yaml\n(.*?)```\n\nCure: ")
	var got, want []string
	for _, match := range section.FindAllStringSubmatch(files(t, "../docs/rules.md")["rules"], -1) {
		got = append(got, match[1]+" "+strings.ToLower(match[2])+" "+match[3])
		if len(found(judge(t, demo(""), match[4]), match[1])) == 0 {
			t.Errorf("the example of %s does not raise it", match[1])
		}
	}
	for _, rule := range check.Rules() {
		want = append(want, rule.Name+" "+string(rule.Severity)+" "+rule.Summary)
	}
	equal(t, "docs/rules.md", got, want)
}

package postrender

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/check"
)

func TestIgnores(t *testing.T) {
	const rule = "late-dependency"
	for _, in := range []doc{earlyJob.with("hookorder/ignore: x, "+rule) + accountA, earlyJob + accountA.with("hookorder/ignore: "+rule)} {
		equal(t, string(in), found(judge(t, demo(""), string(in))), nil)
	}
	for ignore, left := range map[Ignore]int{
		{Rule: rule}: 0, {Object: "j"}: 0, {Rule: rule, Object: "Job/*"}: 0, {Rule: rule, Object: "Job/demo/j"}: 0,
		{Rule: "stale-config"}: 1, {Rule: rule, Object: "Pod/j"}: 1,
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
	offline, ofCluster, _ := strings.Cut(files(t, "../docs/rules.md")["rules"], "\n## Rules of the preflight\n")
	var got, want []string
	for _, match := range section.FindAllStringSubmatch(offline, -1) {
		got = append(got, match[1]+" "+strings.ToLower(match[2])+" "+match[3])
		if len(found(judge(t, demo(""), match[4]), match[1])) == 0 {
			t.Errorf("the example of %s does not raise it", match[1])
		}
	}
	withCure := regexp.MustCompile("(?s)\n## ([a-z-]+)\n\n\\*\\*(\\w+)\\.\\*\\* ([^\n]+)\n.*?\nCure: ")
	for _, match := range withCure.FindAllStringSubmatch(ofCluster, -1) {
		got = append(got, match[1]+" "+strings.ToLower(match[2])+" "+match[3])
	}
	for _, rule := range check.Rules() {
		want = append(want, rule.Name+" "+string(rule.Severity)+" "+rule.Summary)
	}
	equal(t, "docs/rules.md", got, want)
}

func TestReportedFaults(t *testing.T) {
	const late = "error late-dependency "
	want := map[string]string{
		"aggregated-into-edit":             late + "Job/seed",
		"claim-as-hook":                    "error lasting-hook PersistentVolumeClaim/rel-mole-data",
		"cronjob-hook-false-error":         "warning leftover-hook CronJob/rel-tide",
		"data-as-hook":                     "warning lasting-hook Namespace/rel-silo-jobs, warning lasting-hook PersistentVolumeClaim/rel-silo-files, warning lasting-hook Database/rel-silo",
		"database-by-bare-name":            "warning late-service Job/rel-ledger-migrate",
		"dependency-cycle":                 "warning dependency-cycle ConfigMap/a",
		"duplicate-object":                 "error duplicate-object ConfigMap/rel-mill-banner, " + late + "Job/rel-mill-setup",
		"externalsecret-sources":           late + "Job/j",
		"hook-needs-absent-key":            "error missing-key Job/rel-quay-load",
		"install-only-config":              "warning lasting-hook ConfigMap/rel-loom",
		"leftover-cure-deletes-user-roles": "warning leftover-hook ClusterRole/rel-kiln-view, warning leftover-hook RoleBinding/rel-kiln-potters",
		"rescue-skips-install-hooks":       late + "Job/rel-lark-tables",
		"waits-for-several-jobs":           "warning wait-deadlock Deployment/rel-ferry",
		"webhook-as-pre-install-hook":      "warning leftover-hook ValidatingWebhookConfiguration/rel-finch, warning early-webhook ValidatingWebhookConfiguration/rel-finch",
		"crd-and-resource-together":        "error unknown-kind Pulley/rel-winch-main",
		"finalizer-outlives-operator":      "note stuck-finalizer Hive/rel-apiary-main",
		"hook-job-left-blocks-upgrade.v1":  "note stuck-hook Job/rel-vole-buckets",
		"hook-job-left-blocks-upgrade.v2":  "note stuck-hook Job/rel-vole-buckets",
		"hook-lacks-verb":                  "warning missing-right Job/rel-ibis-halt",
		"hook-needs-externalsecret":        late + "Job/rel-otter-schema",
		"hook-needs-scc":                   late + "Job/rel-lynx-setup",
		"leftover-serves-later-hook":       "warning leftover-hook ServiceAccount/certs, note stuck-hook Job/teardown",
		"leftover-webhook":                 "warning leftover-hook MutatingWebhookConfiguration/injector, note leftover-hook Secret/masterkey",
		"more-references":                  late + "Job/dra, " + late + "TaskRun/tr, " + late + "PipelineRun/pr, " + late + "Workflow/wf, " + late + "Prometheus/p, warning leftover-hook Prometheus/p",
		"role-with-unreal-verb":            "note unknown-verb Role/rel-newt-keys",
		"secret-from-post-install":         "warning wait-deadlock Deployment/app, warning missing-right Job/certs, note stuck-hook Job/certs",
		"subchart-hook-in-new-namespace":   late + "Job/rel-gate-certs-make",
		"webhook-before-own-resource":      "warning early-webhook ValidatingWebhookConfiguration/rel-heron",
	}
	reports := files(t, "../test/testdata/cases/reports/*.yaml")
	for name, in := range reports {
		var got []string
		for _, f := range judge(t, demo(""), in).Findings {
			if f.Rule != "default-account" && f.Rule != "stale-config" {
				got = append(got, string(f.Severity)+" "+f.Rule+" "+f.Object.String())
			}
		}
		equal(t, name, strings.Join(slices.Compact(got), ", "), want[name])
	}
	upgrade := judge(t, Options{Previous: new(reports["account-new-in-upgrade.v1"])}, reports["account-new-in-upgrade.v2"])
	equal(t, "the upgrade", slices.Compact(found(upgrade)), []string{"late-dependency Job/rel-marten-shift"})
	equal(t, "under Argo CD", found(judge(t, demo(TargetArgoCD), reports["argo-runs-pre-upgrade-first"])), []string{"late-dependency Job/rel-bison-gate"})
}

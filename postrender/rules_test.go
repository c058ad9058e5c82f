package postrender

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/check"
)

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

func TestReportedFaults(t *testing.T) {
	reports := files(t, "../test/testdata/cases/reports/*.yaml")
	for name, want := range map[string][]string{
		"aggregated-into-edit":           {"late-dependency Job/seed", "late-dependency Job/seed", "late-dependency Job/seed"},
		"hook-needs-scc":                 {"late-dependency Job/rel-lynx-setup"},
		"subchart-hook-in-new-namespace": {"late-dependency ServiceAccount/rel-gate-certs", "late-dependency Job/rel-gate-certs-make"},
		"more-references": {
			"late-dependency Job/dra", "late-dependency Job/dra", "late-dependency TaskRun/tr", "late-dependency PipelineRun/pr",
			"late-dependency Workflow/wf", "late-dependency Workflow/wf", "late-dependency Prometheus/p",
		},
	} {
		equal(t, name, found(judge(t, demo(""), reports[name]), "late-dependency"), want)
	}
}

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
)

func TestPipeShowsHooksAndWeights(t *testing.T) {
	out := newUser(t).pipe(template(t, nil, nil), "hookorder")
	var got []string
	for doc := range strings.SplitSeq(out, "---\n") {
		if weight := regexp.MustCompile(`helm.sh/hook: pre-install\n +helm.sh/hook-weight: "(.*)"`).FindStringSubmatch(doc); weight != nil {
			got = append(got, kindsIn(doc)[0]+" "+weight[1])
		} else {
			got = append(got, kindsIn(doc)...)
		}
	}
	inOrder(t, got, "ClusterRole -30", "Role -30", "ClusterRoleBinding -20", "RoleBinding -20", "ServiceAccount -10", "Deployment", "Job")
}

func TestEachFaultOfTheTestChartRaisesItsRules(t *testing.T) {
	u := newUser(t)
	equal(t, "errors and warnings as it comes", u.try("hookorder check -n demo --fail-on warning", template(t, nil, nil)).status, 0)
	faults := regexp.MustCompile(`\[([a-z, -]+)\]\.\n  (\w+): false`).FindAllStringSubmatch(readFile(t, root, "charts", "testchart", "values.yaml"), -1)
	equal(t, "faults", len(faults), 13)
	for _, fault := range faults {
		values, err := chartutil.ReadValues([]byte("faults: {" + fault[2] + ": true}"))
		must(t, err)
		contains(t, fmt.Sprint(u.findings(template(t, nil, values), "-n demo")), strings.Split(fault[1], ", ")...)
	}
}

func TestTargetAndSettings(t *testing.T) {
	u := newUser(t)
	u.write("install", "./wrapper\ntrue\n") // so `sh install ...` has a command line like Helm's
	u.write("wrapper", "#!/bin/sh\nhookorder $ARGS\ntrue\n")
	u.write("config.yaml", "\ufefftarget: helm4\r\nrelease: from-config\r\nnamespace: demo\r\nfix: default-account\r\n")
	in := readCase(t, "sa-shared-with-app")
	const annotated, ordered = "ledger-writer\n    helm.sh/hook: pre-install\n    helm.sh/hook-weight: \"-10\"\n---", "ledger-writer\n---"
	for script, want := range map[string]string{
		"hookorder": annotated,
		"hookorder --target helm4 --target '' --fix ''":                                        annotated,
		"ARGOCD_APP_NAME=a hookorder":                                                          ordered,
		"HOOKORDER_TARGET=order hookorder":                                                     ordered,
		"HOOKORDER_TARGET=order hookorder --target auto":                                       annotated,
		"sh install rel chart --post-renderer x":                                               ordered,
		"ARGS=--target=helm4 sh install rel chart -n ns --post-renderer=x":                     "release-name: rel\n    meta.helm.sh/release-namespace: ns",
		"ARGS=--target=helm4 sh install rel chart -n ns --post-renderer=x --server-side=false": "copy: temporary",
		"TF_PLUGIN_MAGIC_COOKIE=x hookorder":                                                   ordered,
		"cp wrapper argocd-repo-server; ./argocd-repo-server":                                  ordered,
		"HELM_NAMESPACE=wrong hookorder --target helm4 --release rel":                          "copy: temporary",
		"hookorder --config config.yaml":                                                       "release-name: from-config",
		"hookorder --config config.yaml --release a --release 'b: #c'":                         `release-name: "b: #c"`,
	} {
		if out := u.pipe(in, script); !strings.Contains(out, want) || want == ordered && strings.Contains(out, "hook-weight") {
			t.Errorf("%s: no %q in\n%s", script, want, out)
		}
	}
	equal(t, "empty input", u.run("hookorder"), "")
	equal(t, "empty input from Helm 4", u.pipe("\n", "HELM_PLUGIN_NAME=hookorder hookorder"), "# This release has no objects.\n")
}

func TestFailuresWriteNothingToStdout(t *testing.T) {
	u := newUser(t)
	u.write("typo.yaml", "taget: order\n")
	u.write("fence.yaml", "```yaml\ntarget: order\n```\n")
	u.write("tab.yaml", "fix:\n\t- finalizers\n")
	u.write("space.yaml", "target:\u00a0order\n")
	faulty := readCase(t, "sa-shared-with-app")
	for _, c := range []struct {
		script, in string
		status     int
		message    string
	}{
		{"hookorder", faulty + "---\n# Source: c/t.yaml\nkind: [\n", 2, "(c/t.yaml): invalid YAML"},
		{"hookorder --target order --fail-on error", faulty, 1, "error  late-dependency  Job/rel-ledger-schema  (ledger/templates/schema.yaml)"},
		{"hookorder --config typo.yaml", faulty, 2, `line 1: unknown field "taget"; the keys here are baseline, client-side,`},
		{"hookorder --config fence.yaml", faulty, 2, "remove the Markdown fence"},
		{"hookorder --config tab.yaml", faulty, 2, "a tab is used to indent"},
		{"hookorder --config space.yaml", faulty, 2, "no-break space"},
		{"hookorder plan", "---\n# Source: a/t.yaml\n{apiVersion: v1, kind: A}\n---\n# Source: b/t.yaml\na: b: c\n---\n# Source: a/u.yaml\n{apiVersion: v1, kind: A}\n", 2, "line 6 (b/t.yaml)"},
		{"hookorder --report no/such/folder", faulty, 2, "writing the report"},
		{"hookorder --scope some", faulty, 2, `scope "some" is not one of all, needed`},
		{"hookorder", "{apiVersion: &v v1, kind: Secret}\n---\n{apiVersion: *v, kind: Pod}\n", 2, "its anchor in another document"},
		{"hookorder chek", faulty, 2, "check"},
		{"hookorder check", "# nothing\n", 2, "did `helm template` fail?"},
		{"hookorder check absent.yaml", "", 2, "absent.yaml"},
		{"hookorder plan --format sarif", faulty, 2, "text, json, mermaid"},
		{"hookorder apply", faulty, 2, "--target marketplace"},
		{"hookorder apply -- --prune", faulty, 2, "--prune does not go with stages"},
	} {
		o := u.expect(c.status, c.script, c.in)
		contains(t, o.stderr, c.message)
		equal(t, c.script+": stdout", o.stdout, "")
	}
}

func TestCheckSaysWhatItIgnores(t *testing.T) {
	o := newUser(t).expect(0, "hookorder check --fix default-account --deployer x", manyAccounts(1))
	contains(t, o.stderr, "--fix has no effect", "--deployer has no effect")
}

func TestOutputThatCannotBeWrittenIsAnError(t *testing.T) {
	u := newUser(t)
	contains(t, u.expect(2, "hookorder | true", manyAccounts(1000)).stderr, "writing the manifests")
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	for _, command := range []string{"", "check", "plan"} {
		contains(t, u.expect(2, "hookorder "+command+" > /dev/full", manyAccounts(1)).stderr, "no space left")
	}
}

func TestReportHoldsWhatCheckFinds(t *testing.T) {
	u := newUser(t)
	in := readCase(t, "envfrom-config")
	u.expect(1, "hookorder --target order --fail-on note --report report.json", in)
	var report, checked struct {
		Findings []map[string]json.RawMessage
		Error    string
	}
	must(t, json.Unmarshal([]byte(readFile(t, u.home, "report.json")), &report))
	must(t, json.Unmarshal([]byte(u.expect(1, "hookorder check --format json", in).stdout), &checked))
	equal(t, "the report", report, checked)
	for _, key := range []string{"rule", "severity", "message", "fix", "object", "source"} {
		if report.Findings[0][key] == nil {
			t.Errorf("no %s", key)
		}
	}
	u.expect(2, "hookorder --report report.json", "a: [")
	contains(t, readFile(t, u.home, "report.json"), `"error": "line 1: invalid YAML`)
}

func TestCheckTakesEachFileAsARelease(t *testing.T) {
	u := newUser(t)
	account, job, _ := strings.Cut(readCase(t, "sa-shared-with-app"), "# Source: ledger/templates/schema.yaml\n")
	u.write("a.yaml", account)
	u.write("b.yaml", job)
	lacks(t, u.run("hookorder check a.yaml b.yaml"), "late-dependency")
	u.write("charts/mine/Chart.yaml", "")
	contains(t, u.expect(1, "hookorder check --format github --source-root charts/mine", readCase(t, "sa-shared-with-app")).stdout,
		"::error file=charts/mine/templates/schema.yaml,")
}

func TestPlan(t *testing.T) {
	equal(t, "the plan", newUser(t).pipe(readCase(t, "sa-shared-with-app"), "hookorder plan"), `target helm4, for Helm 4 with --post-renderer hookorder

pre-install
   -10  ServiceAccount/rel-ledger  temporary copy
     0  Job/rel-ledger-schema

install
  ServiceAccount/rel-ledger
  Deployment/rel-ledger

pre-upgrade
     0  Job/rel-ledger-schema

changes
  copy  ServiceAccount/rel-ledger  temporary copy: pre-install hook, weight -10, for spec.template.spec.serviceAccountName of Job/rel-ledger-schema
`)
}

func TestAPlanSaysWhichHelmItShows(t *testing.T) {
	const plan = "hookorder plan --release rel -n demo"
	manifests := readCase(t, "sa-shared-with-app")
	withoutHelm := newUser(t).pipe(manifests, "HELM_BIN=/nothing "+plan)
	contains(t, withoutHelm, "target helm4, for Helm 4 with --post-renderer hookorder\n\n")
	onHelm(t, "", func(r *release) {
		want := map[bool]string{true: "Your Helm is 3, which ignores the hooks", false: "That is your Helm."}[r.is("3")]
		for _, format := range []string{"text", "json", "mermaid"} {
			contains(r, r.pipe(manifests, plan+" --format "+format+" 2>&1"), want)
		}
	})
}

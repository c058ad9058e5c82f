package test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestCheckTakesCharts(t *testing.T) {
	onHelm(t, "", func(r *release) {
		contains(r, r.run("hookorder check charts/testchart -n demo --notes"), "stale-config")
		const where = "(charts/testchart/templates/migration.yaml:2)"
		out := r.expect(1, "hookorder check charts/testchart -n demo --set faults.earlyMigration=true", "").stdout
		contains(r, out, where, "1 error")
		equal(r, "entries for the Job", strings.Count(out, "late-dependency"), 1)

		r.write("charts/testchart/ci/early-values.yaml", "faults: {earlyMigration: true}\n")
		r.write("charts/testchart/ci/subject-values.yaml", "faults: {wrongSubjectNamespace: true}\n")
		out = r.expect(1, "hookorder check --format github $PWD/charts/testchart -n demo", "").stdout
		contains(r, out, "file=charts/testchart/templates/app-rbac.yaml,line=49,title=subject-namespace", "ci/early-values.yaml")
		equal(r, "notes that every rendering has", strings.Count(out, "title=stale-config"), 1)
		contains(r, r.expect(1, "hookorder check charts/testchart -f - -n demo", "faults: {lateCleanup: true}").stdout, "the uninstall times out")
		equal(r, "files", r.run("ls -A $TMPDIR"), "")

		r.write("parent/Chart.yaml", "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: testchart, version: 0.1.0, alias: shop}]}\n")
		r.write("parent/values.yaml", "shop: {faults: {earlyMigration: true}}\n")
		r.run("helm package charts/testchart -d parent/charts; helm package parent")
		contains(r, r.expect(1, "hookorder check parent", "").stdout, "(parent/charts/testchart-0.1.0.tgz)")
		contains(r, r.expect(1, "hookorder check top-1.0.0.tgz", "").stdout, "(top-1.0.0.tgz)")

		r.write("ignore.yaml", "ignore:\n  - source: charts/shop\n  - {rule: stuck-hook}\n")
		o := r.expect(0, "hookorder check parent --config ignore.yaml", "")
		contains(r, o.stdout, "no findings")
		equal(r, "warnings", o.stderr, "hookorder: warning: the ignore {rule: stuck-hook} matches no finding\n")
		contains(r, r.expect(2, "hookorder check charts", "").stderr, "no Chart.yaml")
		contains(r, r.expect(2, "hookorder check parent --set shop.faults=null,shop.migration=7", "").stderr, "parent: helm template")
	})
}

func TestBaseline(t *testing.T) {
	u := newUser(t)
	known := readCase(t, "envfrom-config")
	u.pipe(known, "hookorder check --fail-on none --format json > known.json")
	moved := manyAccounts(2) + strings.ReplaceAll(known, "templates/", "templates/moved/")
	contains(t, u.pipe(moved, "hookorder check --baseline known.json"), "no findings")
	grown := strings.ReplaceAll(known, "rel-orchard-overrides", "rel-new") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: rel-new}}\n"
	out := u.expect(1, "hookorder check --baseline known.json", grown).stdout
	contains(t, out, "Secret/rel-new")
	lacks(t, out, "Secret/rel-orchard-keys")
	contains(t, u.expect(2, "echo '{}' > other.json; hookorder check --baseline other.json", known).stderr, "is no report")
}

func TestCheckExplainsALiveRelease(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useCase("sa-shared-with-app")
		out := r.run(r.command("install") + ` >/dev/null 2>&1 &
			until kubectl -n $REL get events | grep FailedCreate >/dev/null; do sleep 0.2; done
			hookorder check --live $REL -n $REL --fail-on none; kill $!; wait`)
		contains(r, out, "late-dependency", "is pending-install at revision 1", r.own(`serviceaccount "rel-ledger" not found`))
		contains(r, r.expect(1, "hookorder check --live $REL'*' -A --format json", "").stdout, `"release": "`+r.name+"/"+r.name)
		// The usual retry would hang too.
		contains(r, r.expect(1, "hookorder check chart --live $REL -n $REL", "").stdout, "is new in this revision")
		contains(r, r.expect(2, "hookorder check --live 'nothing*' -n $REL", "").stderr, "matches no release")
	})
}

func TestCheckJudgesAnUpgrade(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.helm("install")
		r.run("helm install $REL-b charts/testchart -n $REL; helm get all $REL -n $REL > live.txt")
		contains(r, r.onTerminal("hookorder check --live '*' -n $REL --notes"), "checked 1 of 2", r.name+"/"+r.name+"-b")
		for _, previous := range []string{"--live $REL -n $REL", "--previous live.txt"} {
			check := "hookorder check charts/testchart --fail-on warning " + previous
			contains(r, r.run(check+earlyMigration), "no findings")
			contains(r, r.expect(1, check+" --set faults.newSecretKey=true", "").stdout, "error  late-dependency", `"QUEUE_URL"`)
			out := r.expect(1, check+" --set databaseURL=hunter2", "").stdout
			contains(r, out, "warning  stale-config")
			lacks(r, out, "hunter2")
			contains(r, r.run("hookorder plan charts/testchart --scope needed "+previous+earlyMigration+" | tr -s ' '"),
				r.own("moved Job/rel-migrate pre-install at weight 0, pre-upgrade at weight 0; was post-install"))
		}
		r.timesOut("upgrade --set faults.newSecretKey=true", `no key "QUEUE_URL"`)
		contains(r, r.expect(1, "hookorder check --live $REL -n $REL", "").stdout, `"QUEUE_URL"`, "is failed at revision 2")
	})
}

func TestCheckReadsWhatHelmPrints(t *testing.T) {
	onHelm(t, "", func(r *release) {
		const fault = " --set faults.lateCleanup=true,faults.wrongSubjectNamespace=true"
		r.write("charts/testchart/templates/NOTES.txt", "Notes are: no YAML: [\n---\n")
		printed := map[string]string{}
		for _, line := range []string{"install --dry-run --debug", "upgrade --install --dry-run", "install --dry-run -o json", "install --dry-run -o yaml"} {
			printed[line] = r.helm(line + fault)
		}
		r.helm("install" + fault)
		printed["get all"] = r.run("helm get all $REL -n $REL")
		for line, text := range printed {
			for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
				if got := fmt.Sprint(r.findings(saved, "")); !strings.Contains(got, "late-dependency") || !strings.Contains(got, "subject-namespace") {
					r.Errorf("%s: got %s", line, got)
				}
			}
		}
		contains(r, r.run("helm get manifest $REL -n $REL | hookorder check --fail-on none"), "the input has no hooks")
	})
}

func TestCheckSplitsWhatHelmfilePrints(t *testing.T) {
	onHelmfilesHelms(t, func(r *release) {
		account, job, _ := strings.Cut(readCase(r, "sa-shared-with-app"), "# Source: ledger/templates/schema.yaml\n")
		for name, manifests := range map[string]string{"first": account, "second": job} {
			r.write(name+"/Chart.yaml", "{apiVersion: v2, name: "+name+", version: 1.0.0}\n")
			r.write(name+"/templates/all.yaml", regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(manifests, ""))
		}
		r.write("helmfile.yaml", "releases: [{name: first, chart: ./first}, {name: second, chart: ./second}]\n")
		for _, redirect := range []string{"", "2>&1"} {
			out := r.run("helmfile template " + redirect + " | hookorder check --notes")
			contains(r, out, "second\n", "missing-reference")
			lacks(r, out, "late-dependency")
		}
	})
}

// withGo gives a user the developer's Go, and its caches.
func (u *user) withGo() {
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	must(u, err)
	values := strings.Fields(string(out))
	u.env = append(u.env, "GOCACHE="+values[1], "GOMODCACHE="+values[2], "GOPROXY=off", "PATH="+values[0]+"/bin:"+strings.TrimSpace(u.run("echo $PATH")))
}

func TestAction(t *testing.T) {
	t.Parallel()
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	must(t, yaml.Unmarshal([]byte(readFile(t, root, "action.yml")), &action))
	u := newUser(t, programs(t, "helm-")[0])
	u.withGo()
	u.borrow("charts")
	u.run("mv charts/testchart 'charts/my chart'")
	u.env = append(u.env, "GITHUB_ACTION_PATH="+root, "RUNNER_TEMP="+t.TempDir(), "CHARTS=charts/*\n", "ARGS=--set=faults.earlyMigration=true\n--release=$(id)x\n")
	// The first step tells the second which Go to use, and changes nothing for the caller's own steps.
	u.run("export GITHUB_OUTPUT=$HOME/output RUNNER_TOOL_CACHE=/none\n" + action.Runs.Steps[0].Run)
	u.env = append(u.env, "GO="+strings.TrimSpace(strings.TrimPrefix(u.run("cat output"), "path=")))
	lacks(t, readFile(t, root, "action.yml"), "uses:", "GITHUB_PATH", "GITHUB_ENV")
	contains(t, u.expect(2, action.Runs.Steps[1].Run, "").stderr, "$(id)x")
	u.env = append(u.env, "ARGS=--set=faults.earlyMigration=true")
	contains(t, u.expect(1, action.Runs.Steps[1].Run, "").stdout, "::error file=charts/my chart/templates/migration.yaml,line=2")
}

func TestPreCommit(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(root + "/.git"); err != nil {
		t.Skip("pre-commit takes its hooks from a Git repository")
	}
	u := newUser(t, programs(t, "helm-")[0], programs(t, "pre-commit-")[0])
	u.withGo()
	u.borrow("charts")
	u.write("unrelated.yaml", "a: [")
	u.run("git init -q; git config --global user.name test; git config --global user.email test@example.com; git config --global safe.directory '*'")
	u.run("sed -i.old 's/earlyMigration: false/earlyMigration: true/' charts/testchart/values.yaml; git add charts/testchart/values.yaml unrelated.yaml")
	contains(t, u.expect(1, "pre-commit try-repo "+root+" hookorder", "").stdout, "late-dependency", "charts/testchart/templates/migration.yaml:2")
}

func TestCheckCountsLinesThroughSeveralCharts(t *testing.T) {
	const stream = "# Source: a/t.yaml\n{apiVersion: v1, kind: Secret, metadata: {name: a}}\n---\n# Source: b/t.yaml\n"
	u := newUser(t)
	contains(t, u.pipe(stream+"{apiVersion: batch/v1, kind: Job, metadata: {name: b}}\n", "hookorder check --format json"), `"line": 5`)
	contains(t, u.expect(2, "hookorder check", stream+"kind: Job\n").stderr, "line 5 (b/t.yaml)")
}

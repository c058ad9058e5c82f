package test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/test/fixture"
)

func TestNotesAreCountedUnlessAskedFor(t *testing.T) {
	u, in := newUser(t), fixture.Expand("Deployment/d pod: {}\nJob/j [hook: test] pod: {}")
	equal(t, "by default", u.pipe(in, "hookorder check -n demo"), "1 note (--notes shows notes)\n")
	contains(t, u.pipe(in, "hookorder check --notes"), "default-account")
	contains(t, u.expect(1, "hookorder check --fail-on note", in).stdout, "default-account")
	contains(t, u.pipe(in, "hookorder check --format json"), "default-account", `"fingerprint"`)
	contains(t, u.pipe(in, "hookorder check --ignore default-account"), "no findings")
	contains(t, u.pipe(in, "GITHUB_STEP_SUMMARY=summary hookorder check --format github >/dev/null; cat summary"), "| note | default-account |")
}

func TestCheckPassesWhatTheDeployRepairs(t *testing.T) {
	onHelm(t, "", func(r *release) {
		const check = "hookorder check charts/testchart -n $REL --fail-on warning "
		const faults = " --set faults.earlyMigration=true,faults.lateCleanup=true,faults.lateService=true,faults.wrongSubjectNamespace=true"
		r.expect(1, check+faults, "")
		left := r.expect(1, check+"--repaired"+faults, "").stdout
		contains(r, left, "late-service", "subject-namespace")
		lacks(r, left, "late-dependency")
		r.run(check + "--repaired --fix early-database,subject-namespace" + faults)
		r.prefix = "hookorder --fix early-database,subject-namespace "
		r.helm("install" + faults)
		r.helm("uninstall")
	})
}

func TestSettingsForOneRelease(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.write("hookorder.yaml", "releases:\n- {name: 'r[0-9]*', namespace: "+r.name+", fix: immutable-job, ignore: [rule: late-dependency]}\n- {name: other, fix: default-account}\n")
		const check = "hookorder check charts/testchart --config hookorder.yaml" + earlyMigration
		r.run(check + " --release $REL -n $REL")
		r.expect(1, check+" --release $REL -n elsewhere", "")
		r.expect(1, check+" --release other -n $REL", "")

		r.useCase("plain-job-immutable")
		renamed := regexp.MustCompile(`-summit-init-\w+\n`)
		for script, want := range map[string]bool{
			"HOOKORDER_CONFIG=hookorder.yaml hookorder helm template $REL chart -n $REL":                              true,
			"HOOKORDER_CONFIG=hookorder.yaml hookorder helm template third chart -n $REL":                             false,
			"helm template $REL chart -n $REL --post-renderer hookorder --post-renderer-args=--config=hookorder.yaml": true,
		} {
			equal(r, script, renamed.MatchString(r.run(script)), want)
		}
		r.write("hookorder.yaml", "releases: [{name: a, fix: nothing}]")
		contains(r, r.expect(2, check, "").stderr, "releases: a", "nothing")
	})
}

func TestHelpAndCompletion(t *testing.T) {
	u := newUser(t)
	equal(t, "version", u.run("hookorder version"), u.run("hookorder --version"))
	contains(t, u.run("hookorder --help"), "A deploy hangs or has failed:\n  why")
	contains(t, u.run("hookorder help helm"), "--fail-fast")
	lacks(t, u.run("hookorder check --help"), "--scope", "--order", "--client-side")
	u.pipe(manyAccounts(1), "hookorder check --scope all --order roles-first --client-side")
	contains(t, u.run("hookorder __complete check --ignore ''"), "missing-key")
	contains(t, u.run("hookorder __complete --fix ''"), "stuck-hook")
}

func TestCompletionOffersReleases(t *testing.T) {
	onHelm(t, "3", func(r *release) {
		r.helm("install")
		for _, line := range []string{"why", "unlock", "check --live"} {
			command, flag, _ := strings.Cut(line, " ")
			contains(r, r.run("hookorder __complete "+command+" -n $REL "+flag+" ''"), r.name+"\n")
		}
	})
}

func TestDenseInputIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("dense.yaml", "apiVersion: x.io/v1\nkind: Thing\nmetadata: {name: a}\nspec: ["+strings.Repeat("1,", 20_000_000)+"1]\n")
	u.write("record.yaml", "name: a\ninfo: {status: deployed}\nmanifest: x\n"+readFile(t, u.home, "dense.yaml"))
	u.write("small.yaml", manyAccounts(1))
	u.write("kubectl/kubectl", "#!/bin/sh\nexit 1\n")
	for _, command := range []string{"", "check", "plan", "chart out", "apply", "check small.yaml --previous dense.yaml", "check record.yaml", "check --config dense.yaml"} {
		contains(t, u.expect(2, "ulimit -d 2097152; PATH=$PWD/kubectl:$PATH hookorder "+command+" <dense.yaml", "").stderr, "limit")
	}
}

func TestADuplicateIsHelmsToRefuse(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.skipOn("4", "this Helm applies it twice")
		r.useCase("reports/duplicate-object")
		said := r.helmFails("install")
		contains(r, said, "already exists")
		lacks(r, said, "no ConfigMap with the name")
	})
}

// Each command runs as an account that has just the rights which the findings of missing-right give it.
func TestMissingRightAsksWhatKubectlUses(t *testing.T) {
	onHelm(t, "3", func(r *release) {
		r.useManifests(fixture.Expand("ConfigMap/rel-c\nConfigMap/rel-gone") + workload("Deployment", "d", "", "", "", "sleep 600"))
		r.helm("install --wait")
		for i, command := range []string{
			"get cm", "get cm rel-c", "label cm rel-c a=b", "annotate cm -l a=b c=d", `patch cm rel-c -p '{}'`, "create secret generic s",
			"wait deploy/rel-d --for=condition=Available --timeout=20s", "rollout status deploy/rel-d --timeout=20s", "rollout restart deploy/rel-d",
			"scale deploy/rel-d --replicas=1", "delete cm rel-gone", "delete secret --field-selector=metadata.name=s",
		} {
			account := fmt.Sprint("a", i)
			job := fmt.Sprintf("Job/j [hook: test] pod: {containers: [command: [sh, -c, %q]]}", "kubectl "+command)
			var rules []string
			for _, f := range r.findings(fixture.Expand(job), "-n $REL") {
				rules = append(rules, regexp.MustCompile(`\{apiGroups.*\}`).FindAllString(f.Fix, -1)...)
			}
			try := "kubectl -n $REL --as system:serviceaccount:$REL:" + account + " " + r.own(command)
			contains(r, r.expect(1, try, "").stderr, "forbidden")
			r.pipe(fixture.Expand(fmt.Sprintf("Role/%s rules: [%s]\nRoleBinding/%[1]s binds Role/%[1]s to %[1]s", account, strings.Join(slices.Compact(rules), ", "))), "kubectl -n $REL create -f -")
			eventually(r, func() string { return r.try(try, "").stderr })
		}
	})
}

func TestTheCureOfALastingHookKeepsItsData(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.skipOn("3.9", "this Helm has no --take-ownership")
		r.useCase("reports/install-only-config")
		r.helm("install")
		r.run(`kubectl -n $REL patch configmap $REL-loom -p '{"data": {"LIVE": "kept"}}'`)
		const state = ".metadata.uid}{.data.LIVE"
		before := r.get("configmap/rel-loom", state)
		r.useManifests(r.follow(r.helm("template"), "lasting-hook", ""))
		r.helm("upgrade --take-ownership")
		r.helm("upgrade")
		equal(r, "the ConfigMap", r.get("configmap/rel-loom", state), before)
		r.uninstall()
	})
}

func TestAPreviousManifestWithoutItsHooksGivesNoError(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useCase("harm/previous-without-hooks")
		r.helm("install")
		const check = "hookorder check chart --release $REL -n $REL --previous old.yaml"
		contains(r, r.run("helm get manifest $REL -n $REL >old.yaml; "+check), "the previous revision shows no hooks")
		lacks(r, r.run("helm get all $REL -n $REL >old.yaml; "+check), "shows no hooks")
		r.helm("upgrade")
	})
}

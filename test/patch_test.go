package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/test/cluster"
)

// useFaulty takes the test chart or dials, with its fault in its own values.
func (r *release) useFaulty(chart string) {
	if chart == "dials" {
		r.useDials()
		r.run("sed -i 's/^hard: false/hard: true/; s/^app: \"\"/app: ok/; s/^verb: \"\"/verb: get/; s/^lookup: false/lookup: true/; s/^brief: false/brief: true/' chart/values.yaml")
	} else {
		r.run("sed -i 's/earlyMigration: false/earlyMigration: true/; s/fixedJobName: false/fixedJobName: true/' charts/testchart/values.yaml")
	}
}

func (r *release) patchChart() {
	r.Helper()
	r.run("cp -r " + r.chart + " unpatched; hookorder patch " + r.chart + " >patch.diff; diff -r unpatched " + r.chart + "; git apply patch.diff; helm lint " + r.chart)
	equal(r, "a second diff", r.run("hookorder patch "+r.chart), "")
}

func eachFaultyChart(t *testing.T, version string, test func(*release)) {
	t.Parallel()
	for _, chart := range []string{"testchart", "dials"} {
		t.Run(chart, func(t *testing.T) {
			onHelm(t, version, func(r *release) {
				r.skipOn("4.0.0", "this Helm cannot adopt")
				r.useFaulty(chart)
				r.patchChart()
				test(r)
			})
		})
	}
}

// livesPatched moves a release from the patched chart to the original and back, with the same objects throughout.
func (r *release) livesPatched(flags string) {
	patched := r.chart
	r.helm("install" + flags)
	equal(r, "the hook has an account of its own", strings.Contains(r.ran("migrate", 1)[0].Account.Name, "-hook-"), true)
	before := r.identities()
	for _, r.chart = range []string{patched, "unpatched", patched} {
		r.helm("upgrade" + flags)
		equal(r, "identities with "+r.chart, r.identities(), before)
	}
	r.helm("rollback 1")
	equal(r, "identities after a rollback", r.identities(), before)
	r.leavesOnly()
}

func TestAPatchedChartUnderHelm(t *testing.T) {
	eachFaultyChart(t, "", func(r *release) { r.livesPatched("") })
}

// Flux passes hooks and all through kustomize.
func TestAPatchedChartUnderKustomize(t *testing.T) {
	eachFaultyChart(t, "4.2", func(r *release) {
		r.write("helm/plugins/flux/plugin.yaml", "{apiVersion: v1, type: postrenderer/v1, name: flux, version: 1.0.0, runtime: subprocess, runtimeConfig: {platformCommand: [command: $HELM_PLUGIN_DIR/run]}}")
		r.write("helm/plugins/flux/run", "#!/bin/sh\ncd "+r.home+"/helm/plugins/flux; cat >all.yaml; echo 'resources: [all.yaml]' >kustomization.yaml; kubectl kustomize\n")
		r.livesPatched(" --post-renderer flux")
	})
}

func TestAPatchedChartUnderOpenTofu(t *testing.T) {
	eachFaultyChart(t, "3.19", func(r *release) {
		var before map[string]string
		for revision := range 2 {
			r.useTerraform(fmt.Sprintf(`values = ["unused: %d"]`, revision))
			if r.run("bin/tofu apply -auto-approve"); revision == 0 {
				before = r.identities()
			}
		}
		r.ran("migrate", 2)
		equal(r, "identities", r.identities(), before)
		r.run("bin/tofu destroy -auto-approve")
		r.holds()
	})
}

func argoPatched(chart string) func(*application) {
	return func(a *application) {
		a.useFaulty(chart)
		a.patchChart()
		a.declare(unrepaired)
		a.syncsTwice()
		a.deleteWhole()
	}
}

func TestAPatchedHookFindsWhatIsNewInAnUpgrade(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useFaulty("testchart")
		r.helm("install --set migration.enabled=false,databaseURL=old")
		r.patchChart()
		r.helm("upgrade --set databaseURL=new,faults.newSecretKey=true")
		run := r.ran("migrate", 1)[0]
		equal(r, "what the hook has", []string{run.Account.Name, run.Env["DATABASE_URL"], run.Env["QUEUE_URL"]}, []string{r.own("rel-shop"), "old", "amqp://queue.example"})

		r = newRelease(r.TB, r.helmName)
		r.useDials()
		r.helm(r.dial("job="))
		r.run("hookorder patch chart --write --set hard=true,tidy=true")
		r.helm(r.dial("hard=true,tidy=true,brief=true"))
		r.leavesOnly("Job/tidy")
	})
}

// usePatchCase takes a chart of cases/patch, with a Job whose name the stand-in for the kubelet knows.
func (r *release) usePatchCase(name string) {
	r.chart = "chart"
	must(r, os.CopyFS(filepath.Join(r.home, r.chart), os.DirFS(filepath.Join("testdata", "cases", "patch", name))))
	r.run("hookorder patch chart --write")
}

// runsOf returns the starts of the pods of a hook, under whatever name it had.
func (r *release) runsOf(job string, events ...string) []cluster.Run {
	runs := r.Kubelet.Runs(r.name, job)
	for _, event := range events {
		runs = append(runs, r.Kubelet.Runs(r.name, job+"--"+event)...)
	}
	slices.SortFunc(runs, func(a, b cluster.Run) int { return a.Time.Compare(b.Time) })
	return runs
}

func TestAPatchedHookSeesWhatItSawBefore(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.usePatchCase("old-values-after-upgrade")
		r.helm("install")
		r.run(`kubectl -n $REL patch secret shop -p '{"stringData": {"by-hand": "mine"}}'`)
		r.helm("upgrade --set password=p2,schema=s2")
		lacks(r, r.run("helm get hooks $REL -n $REL"), "by-hand")
		r.helm("upgrade --set password=p3,schema=s3")
		r.helm("rollback 2")
		var seen []string
		for _, run := range r.runsOf("migrate", "pre-install") {
			seen = append(seen, run.Env["password"]+run.Env["schema"])
		}
		equal(r, "at the install, and before and after each change", strings.Join(seen, " "), "p1s1 p1s1 p2s2 p2s2 p3s3 p3s3 p2s2")
	})
}

func TestAPatchedHookKeepsItsAccountWhereThatExists(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.usePatchCase("working-hook-loses-identity")
		for _, verb := range []string{"install", "upgrade", "uninstall"} {
			r.helm(verb)
		}
		var copied []bool
		for _, run := range r.runsOf("migrate", "post-delete") {
			copied = append(copied, run.Account.Name != "shop")
		}
		equal(r, "it ran as a copy", copied, []bool{false, false, true})
	})
}

func TestAPatchedChartGetsPastAFailedFirstInstall(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useFaulty("dials")
		r.patchChart()
		// A Job that stays in the way when it fails is another fault, which a patch leaves alone. Helm 4.0.0 waits for a failed one until its timeout.
		r.helmFails(r.dial("brief=false,job=fail --timeout 30s"))
		r.helm(r.dial("brief=false,job=ok"))
		r.ran("migrate", 2)
	})
}

func TestThePatchOfAnEarlierVersionIsRenewed(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useFaulty("testchart")
		r.run("cp -r charts/testchart fresh; hookorder patch fresh --write; " + binaryOf(r, withLeases) + " patch charts/testchart --write")
		r.run("hookorder check charts/testchart")
		r.helm("install")
		before := r.identities()
		r.run("hookorder patch charts/testchart --write; diff -r fresh charts/testchart")
		for _, line := range []string{"upgrade", "rollback 1"} {
			r.helm(line)
			equal(r, "identities after "+line, r.identities(), before)
		}
	})
}

func TestPatchingAThirdPartyChart(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.skipOn("3.9", "this Helm has no --plain-http")
		host := r.serveChart()
		r.run("helm repo add local http://" + host)
		for _, chart := range []string{"chart.tgz", "local/testchart --version 0.1.0", "oci://" + host + "/testchart --version 0.1.0 --plain-http"} {
			contains(r, r.expect(1, "hookorder check "+chart+earlyMigration, "").stdout, "late-dependency", "hookorder patch")
			contains(r, r.expect(0, "hookorder patch "+chart+" --out vendor/shop", "").stderr, "no hook gets a copy")
			r.run("hookorder patch " + chart + " --out vendor/shop" + earlyMigration + "; hookorder check vendor/shop" + earlyMigration)
		}
		r.chart = "vendor/shop"
		r.helm("install" + earlyMigration)
		contains(r, r.expect(2, "hookorder patch chart.tgz --out charts", "").stderr, "will not replace")
		contains(r, r.expect(2, "hookorder patch chart.tgz --write", "").stderr, "use --out")
		contains(r, r.expect(2, "hookorder patch local/nothing", "").stderr, "cannot be fetched")
		contains(r, r.expect(1, "hookorder patch chart.tgz --set faults.lateService=true", "").stderr, "--fix early-database")

		r.write("counting/helm", "#!/bin/sh\necho >>"+r.home+"/renderings\nexec "+binDir(r.helmName)+"/helm \"$@\"\n")
		r.run("HELM_BIN=counting/helm hookorder patch charts/testchart --set faults.lateCleanup=true" + earlyMigration)
		equal(r, "renderings", r.run("wc -l <renderings"), "6\n")
	})
}

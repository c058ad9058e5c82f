package test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// These tests hold hookorder to what the programs around it really do.

// linkAsHelm puts hookorder-helm on PATH.
func (r *release) linkAsHelm() {
	r.run("mkdir links; ln -s " + binary + " links/hookorder-helm")
	r.env = append(r.env, "PATH="+r.home+"/links:"+strings.TrimSpace(r.run("echo $PATH")))
}

// replayHelmDiff installs a plugin that runs the `helm template` of helm-diff 3.15, and prints the result.
func (r *release) replayHelmDiff() {
	r.write("helm/plugins/diff/plugin.yaml", "{name: diff, version: 1.0.0, command: $HELM_PLUGIN_DIR/run}")
	r.write("helm/plugins/diff/run", `#!/bin/bash
		shift; passed=()
		while (($#)); do
			case $1 in
			--color | --no-color | --allow-unreleased | --detailed-exitcode | --reset-values) ;;
			--context) shift ;;
			*) passed+=("$1") ;;
			esac
			shift
		done
		exec "$HELM_BIN" template "${passed[@]}" --namespace "$HELM_NAMESPACE" --validate --is-upgrade`)
}

// colorSwitch is one of helm-diff's. Helm 4 has a --color of its own, which takes the next word for its value.
func (r *release) colorSwitch() string {
	if r.is("4") {
		return " --no-color"
	}
	return " --color"
}

func TestHelmDiffSeesWhatAnUpgradeStores(t *testing.T) {
	onHelmfilesHelms(t, func(r *release) {
		r.skipOn("4.0.0", cannotAdopt)
		r.replayHelmDiff()
		r.useManifests(workload("Job", "seed", "", "", "", "true"))
		r.write("config.yaml", "releases: [{name: "+r.name+", fix: [immutable-job]}]")
		r.early("--config config.yaml")
		r.helm("install")
		stored := strings.TrimSpace(r.run("helm get manifest $REL -n $REL"))
		contains(r, stored, r.name+"-seed-")
		asHelmfile := "diff upgrade --allow-unreleased $REL chart --namespace $REL --detailed-exitcode" + r.colorSwitch() + " --context 3 --reset-values"
		equal(r, "what helm-diff compares", strings.TrimSpace(r.run(r.prefix+"helm "+asHelmfile)), stored)
	})
}

func TestHelmDiffWritesNothing(t *testing.T) {
	onHelmfilesHelms(t, func(r *release) {
		r.replayHelmDiff()
		var writes atomic.Int32
		r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
			if request.Method != http.MethodGet {
				writes.Add(1)
			}
			server.ServeHTTP(w, request)
		})
		said := r.expect(0, "hookorder helm diff upgrade --allow-unreleased $REL charts/testchart -n $REL --set faults.earlyMigration=true"+r.colorSwitch(), "").stderr
		lacks(r, said, "hookorder:")
		r.holds()
		equal(r, "hookorder's requests to write", writes.Load(), 0)
	})
}

func TestHelmDiffRunsTheUsersPostRenderer(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.replayHelmDiff()
		theirs := r.usersPostRenderer("#!/bin/sh\nexec sed s/db.example/theirs/\n")
		contains(r, r.run(r.prefix+"helm diff upgrade $REL charts/testchart -n $REL"+r.colorSwitch()+" --post-renderer "+theirs), "postgres://theirs")
	})
}

func TestNoErrorOfOursPassesForADifference(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		for _, flags := range []string{"--config missing.yaml", "--fix nothing", "--no-such-flag"} {
			r.expect(1, "hookorder "+flags+" helm diff upgrade $REL chart --detailed-exitcode", "")
		}
	})
}

func TestHelmfilePatchesAChartThatWouldGetCopies(t *testing.T) {
	onHelmfilesHelms(t, func(r *release) {
		r.skipOn("4.0.0", cannotAdopt)
		r.putOnPath("kustomize-")
		r.linkAsHelm()
		r.useParityCase("account-outlives-release")
		for _, program := range []string{"helm", "hookorder-helm"} {
			r.write("helmfile.yaml", `helmBinary: `+program+`
releases:
  - name: `+r.name+`
    namespace: `+r.name+`
    chart: ./chart
    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: `+program+`}}]`)
			r.run("helmfile sync")
			equal(r, "the patched value", r.get("configmap/settings", ".data.mode"), program)
		}
		r.run("helmfile destroy")
		equal(r, "runs of the post-delete Job", len(r.Kubelet.Runs(r.name, "farewell")), 1)
	})
}

func TestAFixIsNotDroppedInSilence(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useManifests(workload("Deployment", "web", "", "", "", "true"))
		said := r.expect(0, "hookorder --fix default-account "+r.command("template --output-dir out"), "").stderr
		fixed := strings.Contains(r.run("cat out/chart/templates/*"), "ServiceAccount")
		if warned := strings.Contains(said, "no fix is made"); warned == fixed {
			r.Errorf("fixed: %t, and it says %q", fixed, said)
		}
	})
}

func TestAnEmptyDryRunFlagIsNone(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.early()
		r.helm("install --dry-run= --timeout 60s" + earlyMigration)
		r.ran("migrate", 1)
	})
}

func TestWhatHelmPrintsOfARegistryIsNoManifest(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.skipOn("3.9", "it has no --plain-http")
		r.chart = "oci://" + r.serveChart() + "/testchart --version 0.1.0 --plain-http"
		// Helm 4.3 prints these lines on stdout, and earlier ones on stderr.
		r.write("rendered", r.run(r.command("template")+" 2>&1"))
		contains(r, r.run("cat rendered"), "Pulled: ", "Digest: ")
		staged := r.run("hookorder --target marketplace -n $REL < rendered")
		contains(r, staged, "kind: Job")
		lacks(r, staged, "Pulled: ")
	})
}

func TestATemplateOfCommentsIsShown(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.write("charts/testchart/templates/notes.yaml", "# nothing here\n")
		line := r.command("template -s templates/notes.yaml")
		equal(r, "the result", r.try("hookorder "+line, "").stdout, r.try(line, "").stdout)
		equal(r, "the exit status", r.try("hookorder "+line, "").status, r.try(line, "").status)
	})
}

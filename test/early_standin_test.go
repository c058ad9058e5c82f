package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestStandInPassesOtherVerbsThrough(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.run("mkdir links; ln -s " + binary + " links/helm; ln -s " + binary + " links/hookorder-helm")
		for _, args := range []string{"", "version", "list -aq", "show values charts/testchart", "install --help", "install", "status nothing", "uninstall $REL", "--no-such-flag", "install a b c d"} {
			want := r.try("helm "+args, "")
			for _, program := range []string{"hookorder helm", "PATH=$PWD/links:$PATH helm", "links/hookorder-helm"} {
				if got := r.try(program+" "+args, ""); got != want {
					r.Errorf("%s %s: got %v, want %v", program, args, got, want)
				}
			}
		}
	})
}

func TestStandInTakesHelmsFlags(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.run(`kubectl delete namespace $REL --wait=false
			cp $KUBECONFIG mine; kubectl --kubeconfig mine config rename-context test real; kubectl --kubeconfig mine config unset current-context`)
		out := r.pipe("faults: {earlyMigration: true}", `KUBECONFIG=/dev/null hookorder helm upgrade -if - $REL charts/testchart -n $REL-new --create-namespace `+
			`--kubeconfig mine --kube-context real --values <(echo 'deployer: {enabled: false}') --set-file databaseURL=<(printf piped) -o json`)
		var printed struct{ Name string }
		must(r, json.Unmarshal([]byte(out), &printed))
		equal(r, "the release", printed.Name, r.name)
		equal(r, "the Job's database", r.Kubelet.Runs(r.name+"-new", r.name+"-migrate")[0].Env["DATABASE_URL"], "piped")
		equal(r, "files", r.run("ls -A $TMPDIR"), "")
	})
}

func TestStandInDryRunsWriteNothing(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.early()
		for _, line := range []string{"template", "install --dry-run", "upgrade --install --dry-run", "template --validate"} {
			contains(r, r.helm(line+earlyMigration), r.name+"-migrate")
		}
		rendered := r.helm("template" + earlyMigration)
		equal(r, "writes of hookorder", r.ownWrites(), nil)
		r.helm("install" + earlyMigration)
		contains(r, rendered, strings.TrimSpace(r.run("helm get manifest $REL -n $REL")))
	})
}

func TestStandInRunsTheUsersPostRendererFirst(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.write("helm/plugins/mine/run", "#!/bin/sh\nexec sed \"s/db.example/${1:-theirs}/\"\n")
		flags := " --post-renderer helm/plugins/mine/run --post-renderer-args theirs"
		r.early()
		if r.is("4") {
			const descriptor = "{apiVersion: v1, type: postrenderer/v1, name: mine, version: 1.0.0, runtime: %s, runtimeConfig: {platformCommand: [command: $HELM_PLUGIN_DIR/run]}}"
			flags = " --post-renderer mine --post-renderer-args theirs"
			r.write("helm/plugins/mine/plugin.yaml", fmt.Sprintf(descriptor, "extism/v1"))
			contains(r, r.expect(2, r.command("install"+earlyMigration+flags), "").stderr, "only Helm can run")
			r.write("helm/plugins/mine/plugin.yaml", fmt.Sprintf(descriptor, "subprocess"))
		}
		r.helm("install" + earlyMigration + flags)
		equal(r, "the Job's database", r.ran("migrate", 1)[0].Env["DATABASE_URL"], "postgres://theirs/shop")
		r.helm("upgrade" + earlyMigration + with)
	})
}

// serveChart serves the test chart on loopback, as a repository and as an OCI registry.
func (r *release) serveChart() (host string) {
	r.run("mkdir served; helm package charts/testchart -d served; helm repo index served; mv served/*.tgz chart.tgz; cp chart.tgz served/testchart-0.1.0.tgz")
	blobs := map[string]string{}
	describe := func(mediaType, content string) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
		blobs[digest] = content
		return fmt.Sprintf(`{"mediaType": "application/vnd.cncf.helm.%s", "digest": %q, "size": %d}`, mediaType, digest, len(content))
	}
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": %s, "layers": [%s]}`,
		describe("config.v1+json", `{"apiVersion": "v2", "name": "testchart", "version": "0.1.0"}`),
		describe("chart.content.v1.tar+gzip", readFile(r, r.home, "chart.tgz")))
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(r.home+"/served")))
	mux.HandleFunc("/v2/testchart/{what}/{name}", func(w http.ResponseWriter, request *http.Request) {
		content := blobs[request.PathValue("name")]
		if request.PathValue("what") == "manifests" {
			content = manifest
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		}
		w.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))))
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = io.WriteString(w, content)
	})
	server := httptest.NewServer(mux)
	r.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestStandInInstallsChartsFromServers(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		host := r.serveChart()
		r.early()
		r.run("hookorder helm repo add local http://" + host)
		for _, r.chart = range []string{"local/testchart", "http://" + host + "/testchart-0.1.0.tgz", "testchart --repo http://" + host, "oci://" + host + "/testchart --version 0.1.0 --plain-http"} {
			if r.is("3.9") && strings.HasPrefix(r.chart, "oci") { // it has no --plain-http
				continue
			}
			r.helm("install" + earlyMigration)
			r.leavesOnly()
		}
	})
}

func TestStandInAsHelmfilesHelm(t *testing.T) {
	onHelmfilesHelms(t, func(r *release) {
		r.skipOn("4.0.0", cannotAdopt)
		r.linkAsHelm()
		helmfile := r.useHelmfile("stand-in.yaml")
		r.run(helmfile + "sync")
		r.ran("migrate", 1)
		if plugin := os.Getenv("HOOKORDER_HELM_DIFF"); plugin != "" {
			r.run("mkdir -p helm/plugins && ln -s " + plugin + " helm/plugins/diff")
			r.expect(2, helmfile+"apply --detailed-exitcode --set databaseURL=new", "")
			r.expect(0, helmfile+"apply --detailed-exitcode --set databaseURL=new", "")
		}
		r.run(helmfile + "destroy")
		r.holds()
	})
}

func TestStandInSaysThatItCannotRepairUnderHelmSecrets(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.write("helm/plugins/secrets/plugin.yaml", "{name: secrets, version: 1.0.0, command: echo the plugin ran}")
		ended := r.expect(0, "hookorder helm secrets install $REL charts/testchart", "")
		contains(r, ended.stdout+ended.stderr, "the plugin ran", "repairs and explains nothing")
	})
}

func TestStandInLeavesKustomizeAlone(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.write("kustomization.yaml", "helmCharts: [{name: testchart, releaseName: shop, valuesInline: {faults: {earlyMigration: true, lateCleanup: true}}}]")
		const build = "kubectl kustomize --enable-helm ."
		r.run("mkdir first; ln -s " + binary + " first/helm")
		equal(r, "the output", r.run("PATH=$PWD/first:$PATH HOOKORDER_TARGET=argocd "+build), r.run(build))
	})
}

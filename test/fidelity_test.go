package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/host/helm"
)

// planned returns what a command would install, as the API server would get it: each object, and each hook with its events.
func (r *release) planned(line string) []string {
	r.Helper()
	return r.contents(r.expect(0, line+" --dry-run=client -o json", "").stdout)
}

// contents returns the same of a release that Helm has printed as JSON.
func (r *release) contents(printed string) []string {
	r.Helper()
	var planned helm.Release
	must(r, json.Unmarshal([]byte(printed), &planned))
	decode := func(document string) string {
		data, err := yaml.YAMLToJSON([]byte(document))
		must(r, err)
		// Helm 4 marks each object for its post-renderer, and leaves an empty map of annotations or removes one.
		return strings.NewReplacer(`"annotations":{},`, "", `"annotations":null,`, "", `,"metadata":{"annotations":{}}`, "").Replace(string(data))
	}
	var all []string
	for _, document := range strings.SplitAfter("\n"+planned.Manifest, "\n---\n") {
		all = append(all, decode(strings.TrimSuffix(document, "---\n")))
	}
	for _, hook := range planned.Hooks {
		all = append(all, "hook "+decode(hook.Manifest))
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(all)), func(object string) bool { return object == "null" })
}

// isAsPlain checks that hookorder changes nothing in the release's chart.
func (r *release) isAsPlain() {
	r.Helper()
	equal(r, "the release", r.planned("hookorder "+r.command("install")), r.planned(r.command("install")))
}

func TestAHealthyChartIsAsPlainHelmHasIt(t *testing.T) {
	t.Parallel()
	const configMap = "apiVersion: v1\nkind: ConfigMap\n"
	const list = "apiVersion: v1\nkind: List\nmetadata: {annotations: {%s}}\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: rel-a, annotations: {%s}}, data: &d {a: b}}\n"
	for name, chart := range map[string]string{
		"scalars":                  readCase(t, "scalars-and-separators"),
		"a hook on a List":         readCase(t, "harm/hook-on-a-list"),
		"such a List alone":        strings.Replace(strings.Replace(list, "%s", "helm.sh/hook: post-install", 1), "%s", "", 1),
		"a hook inside a List":     strings.Replace(strings.Replace(list, "%s", "", 1), "%s", "helm.sh/hook: post-install", 1),
		"items that share anchors": strings.ReplaceAll(list, "%s", "") + "- {apiVersion: v1, kind: ConfigMap, metadata: {name: rel-b}, data: *d}\n",
		"annotations that are an alias": configMap + "metadata: {name: rel-a, labels: &a {helm.sh/resource-policy: keep}, annotations: *a}\n---\n" +
			configMap + "metadata: {name: rel-b, labels: &a {helm.sh/hook: post-install}, annotations: *a}\n",
		"annotations that have an alias": configMap + "metadata: {name: rel-a, annotations: &a {k: v}, labels: *a}\ndata:\n  last: |\n    a\n",
		"metadata that is an alias":      configMap + "data: &m {name: rel-a}\nmetadata: *m\n",
		"annotations of kustomize":       configMap + "metadata: {name: rel-a, annotations: {config.kubernetes.io/index: '7'}}\n",
		"two separators in a row": configMap + "metadata: {name: rel-a}\n---\n---\n" + configMap +
			"metadata: {name: rel-b}\ndata:\n  folded: >\n    a\n      b\n    c\n",
		"blank lines at the very end": configMap + "metadata: {name: rel-a}\ndata:\n  kept: |+\n    a\n\n\n",
		"every end of a document": `{{ range $i, $end := list "|\n    a\n" "|+\n    a\n\n\n" "|-\n    a\n" ">\n    a\n    b\n" "|\n    a  \n" }}{{ range $hook := list "" "helm.sh/hook: post-install" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: rel-{{ $i }}-{{ len $hook }}, annotations: { {{ $hook }} }}
data:
  last: {{ $end }}---{{ end }}{{ end }}`,
	} {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.skipOn("3.9", "this Helm has no --dry-run=client")
				r.useManifests(chart)
				r.isAsPlain()
				r.helm("install")
				r.early()
				r.livesOn()
			})
		})
	}
}

func TestAChartThatHelm4WouldHarmInstallsWithNoPostRenderer(t *testing.T) {
	t.Parallel()
	const migration = `---
apiVersion: batch/v1
kind: Job
metadata: {name: rel-migrate, annotations: {helm.sh/hook: pre-install}}
spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: "{{ .Values.image }}"}]}}}
`
	for name, object := range map[string]string{
		"it would fail":   "data: &m {name: rel-a}\nmetadata: *m\n",
		"it would change": "metadata: {name: rel-a, annotations: {config.kubernetes.io/index: '7'}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "4", func(r *release) {
				r.early()
				r.useManifests("apiVersion: v1\nkind: ConfigMap\n" + object + migration)
				r.write("chart/crds/things.yaml", crd(r.name+".example.com", "Thing", "things", "Namespaced"))

				failure := r.helmFails("install --set image=registry.example/fail:1")
				contains(r, failure, "nothing is repaired", "Revision 1 is marked failed")
				equal(r, "Helm's errors", strings.Count(failure, "Error:"), 1)

				success := r.expect(0, r.command("install --replace --set image=registry.example/app:1"), "")
				lacks(r, success.stderr, "Error:")
				equal(r, "announcements", strings.Count(success.stdout, "STATUS: deployed"), 1)
			})
		})
	}
}

func TestAnUpgradesPlainRenderingHasItsValuesAndItsNumber(t *testing.T) {
	// Only a rendering with the same value and number lets hookorder put back the newlines and the List.
	const chart = `apiVersion: v1
kind: List
metadata: {annotations: {helm.sh/hook: post-upgrade}}
items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: "rel-{{ .Release.Revision }}"}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rel-a, labels: {tier: "{{ .Values.tier | default "web" }}"}}
data:
  text: |+
    a{{ repeat (.Values.newlines | default 1 | int) "\n" }}`
	const notingHelm = "#!/bin/sh\ncase \"$*\" in *--dry-run=client*) echo \"${HELM_DRIVER:-secret}\" >>drivers; esac\n"
	onHelm(t, "4", func(r *release) {
		r.skipOn("4.0.0", "this Helm cannot adopt, so it gets the post-renderer's copies")
		r.useManifests(chart)
		r.helm("install --set newlines=3")
		r.helmFails("upgrade --set newlines=5,tier=-")
		equal(r, "revisions", r.statuses(), "deployed failed")

		for wrapper, drivers := range map[string]string{"": "memory\n", "unset HELM_MEMORY_DRIVER_DATA\n": "memory\nsecret\n"} {
			r.write("noting/helm", notingHelm+wrapper+"exec "+binDir(r.helmName)+"/helm \"$@\"\n")
			for _, flags := range []string{"--install", "--set tier=db", "--reuse-values --set tier=db", "--reset-then-reuse-values", "--reset-values"} {
				upgrade := r.command("upgrade --dry-run=server -o json " + flags)
				ours := r.run("rm -f drivers; HELM_BIN=$PWD/noting/helm hookorder " + upgrade)
				equal(r, "the upgrade with "+flags, r.contents(ours), r.contents(r.run(upgrade)))
				equal(r, "the plain renderings' drivers", readFile(r, r.home, "drivers"), drivers)
			}
		}
	})
}

func TestTheCorpusIsAsPlainHelmHasIt(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(corpus(t, "charts"), "*.yaml"))
	must(t, err)
	onEachHelmEarly(t, func(r *release) {
		r.skipOn("3.9", "this Helm has no --dry-run=client")
		r.skipOn("3.19", "its dry run needs every CRD in the cluster, and it hands a post-renderer the bytes")
		for _, file := range files {
			rendered, err := os.ReadFile(file)
			must(r, err)
			r.useManifests(`{{ .Files.Get "rendered.yaml" }}`)
			r.write("chart/rendered.yaml", string(rendered))
			r.isAsPlain()
		}
	})
}

// TestTheCorpusInstallsAsUnderPlainHelm installs each chart whole, so it needs the cluster to itself.
func TestTheCorpusInstallsAsUnderPlainHelm(t *testing.T) {
	if os.Getenv("HOOKORDER_INSTALL_CORPUS") == "" {
		t.Skip("set HOOKORDER_INSTALL_CORPUS, and run this test alone")
	}
	files, err := filepath.Glob(filepath.Join(corpus(t, "charts"), "*.yaml"))
	must(t, err)
	for _, file := range files {
		for _, program := range programs(t, "helm-") {
			t.Run(filepath.Base(file)+"/"+program, func(t *testing.T) {
				r := newRelease(t, program)
				r.useRendered(file)
				install := func(prefix string) ([]string, string) {
					ended := r.try(prefix+r.command("install --timeout 15s -o json"), "")
					r.clearCluster()
					if ended.status != 0 {
						return nil, ended.stderr
					}
					return r.contents(ended.stdout), ended.stderr
				}
				plain, refusal := install("")
				if plain == nil {
					t.Skip("plain Helm cannot install it here: ", refusal[max(0, len(refusal)-400):])
				}
				ours, said := install("hookorder ")
				if t.Log(said); ours == nil {
					t.FailNow()
				}
				equal(r, "the release", ours, plain)
			})
		}
	}
}

// useRendered makes a chart of one of the corpus's renderings.
func (r *release) useRendered(file string) {
	r.useManifests(`{{ .Files.Get "rendered.yaml" }}`)
	r.write("chart/rendered.yaml", regexp.MustCompile(`\b(demo|rel)\b`).ReplaceAllString(readFile(r, file), r.name))
}

// clearCluster removes the release, and all of it that could stand in the way of the next.
func (r *release) clearCluster() {
	r.try("kubectl delete validatingwebhookconfigurations,mutatingwebhookconfigurations --all; "+r.command("uninstall --no-hooks")+
		" || true; kubectl delete crds --all --timeout 20s; kubectl -n $REL delete jobs,pods --all --wait=false", "")
	r.try("kubectl get clusterroles -o name | grep /$REL | xargs kubectl delete", "") // the aggregation controller can bring one back
}

package test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// useHelmfile takes an example, for this release, and returns the start of a command line.
func (r *release) useHelmfile(file string) string {
	example := readFile(r, root, "examples", "helmfile", file)
	r.write("examples/helmfile/helmfile.yaml", strings.NewReplacer("name: shop\n", "name: "+r.name+"\n", "shop-helmfile", r.name).Replace(example))
	return "helmfile --enable-live-output -f examples/helmfile/helmfile.yaml "
}

// onHelmfilesHelms leaves out Helm 3.9, which helmfile refuses.
func onHelmfilesHelms(t *testing.T, test func(r *release)) {
	t.Parallel()
	for _, version := range []string{"3.19", "4"} {
		t.Run(version, func(t *testing.T) { onHelm(t, version, test) })
	}
}

func TestHelmfile(t *testing.T) {
	onHelmfilesHelms(t, func(r *release) {
		r.skipOn("4.1", "the example is a healthy chart, which this Helm gets unchanged")
		helmfile := r.useHelmfile("helmfile.yaml")
		if rendered := r.run(helmfile + "template"); r.is("3") {
			inOrder(r, kindsIn(rendered), "RoleBinding", "ServiceAccount", "Deployment")
			lacks(r, rendered, "pre-install")
		} else {
			contains(r, rendered, "hookorder/copy: lasting", "meta.helm.sh/release-namespace: "+r.name)
		}
		r.run(helmfile + "sync")
		r.createdInOrder()
		before := r.identities()
		r.run(helmfile + "sync")
		equal(r, "identities after a second sync", r.identities(), before)
		r.run(helmfile + "destroy")
		r.holds()
	})
}

// A stack is three releases, each of which needs the one before.
const stack = `
ROUTE
releases:
  - name: rel-db
    namespace: demo
    chart: ./db
    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: patched}}]
  - name: rel-shop
    namespace: demo
    chart: ./charts/testchart
    needs: [demo/rel-db]
    values: [faults: {earlyMigration: EARLY, fixedJobName: true}]
  - name: rel-web
    namespace: demo
    chart: ./web
    needs: [demo/rel-shop]
    jsonPatches:
      - target: {group: apps, version: v1, kind: Deployment, name: rel-web}
        patch: [{op: add, path: /spec/replicas, value: 2}]
`

// The two ways to put hookorder into a helmfile.
const (
	asHelmBinary   = "helmBinary: hookorder-helm"
	asPostRenderer = `helmDefaults:
  postRenderer: hookorder
  postRendererArgs: [--config=hookorder.yaml, "--release={{ .Release.Name }}", "--namespace={{ .Release.Namespace }}"]`
)

// useStack writes that helmfile. With early, its migration hangs unless the hooks are repaired.
func (r *release) useStack(route string, early bool) {
	for chart, manifests := range map[string]string{
		"db": readCase(r, "parity/account-outlives-release"), "web": workload("Deployment", "web", "", "", "", "true"),
	} {
		r.write(chart+"/Chart.yaml", "{apiVersion: v2, name: "+chart+", version: 1.0.0}\n")
		r.write(chart+"/templates/all.yaml", r.own(manifests))
	}
	r.write("hookorder.yaml", r.own("releases: [{name: rel-web, fix: [default-account]}]"))
	r.write("helmfile.yaml", strings.NewReplacer("demo/", r.name+"/", "ROUTE", route, "EARLY", fmt.Sprint(early)).Replace(r.own(stack)))
	r.env = append(r.env, "HOOKORDER_CONFIG=hookorder.yaml")
}

func (r *release) putOnPath(program string) {
	r.env = append(r.env, "PATH="+binDir(programs(r, program)[0])+":"+strings.TrimSpace(r.run("echo $PATH")))
}

// syncsStack returns what helmfile has printed.
func (r *release) syncsStack() string {
	r.Helper()
	said := r.run("helmfile --enable-live-output sync 2>&1")
	equal(r, "the patched value", r.get("configmap/settings", ".data.mode"), "patched")
	equal(r, "the patched and fixed Deployment", r.get("deployment/rel-web", ".spec.replicas}{.spec.template.spec.serviceAccountName"), r.own("2rel-web"))
	return said
}

func TestHelmfileDeploysAStack(t *testing.T) {
	t.Parallel()
	for name, route := range map[string]string{"helmBinary": asHelmBinary, "postRenderer": asPostRenderer} {
		t.Run(name, func(t *testing.T) {
			onHelmfilesHelms(t, func(r *release) {
				r.skipOn("4.0.0", cannotAdopt)
				r.putOnPath("kustomize-")
				r.linkAsHelm()
				r.useStack(route, route == asHelmBinary || r.is("4"))
				if said := r.syncsStack(); route == asHelmBinary {
					contains(r, said, r.own("created ServiceAccount/rel-shop-shop early"))
				}
				r.ran("shop-migrate", 1)
				inOrder(r, r.created(), "Job/shop-migrate", "Deployment/web")
				before := r.identities()
				if r.syncsStack(); os.Getenv("HOOKORDER_HELM_DIFF") != "" {
					r.run("mkdir -p helm/plugins && ln -s " + os.Getenv("HOOKORDER_HELM_DIFF") + " helm/plugins/diff")
					r.run("sed -i 's/mode: patched/mode: again/' helmfile.yaml")
					r.expect(2, "helmfile apply --detailed-exitcode", "")
					r.expect(0, "helmfile apply --detailed-exitcode", "")
				}
				equal(r, "identities after another run", r.identities(), before)
				if route == asPostRenderer && r.is("3") { // its post-delete Job would hang, as under plain Helm
					return
				}
				r.run("helmfile destroy")
				r.holds()
			})
		})
	}
}

func TestHelmfileMovesFromHelm3To4(t *testing.T) {
	t.Parallel()
	for name, route := range map[string]string{"helmBinary": asHelmBinary, "postRenderer": asPostRenderer} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "3.19", func(r *release) {
				r.putOnPath("kustomize-")
				r.linkAsHelm()
				r.useStack(route, route == asHelmBinary)
				r.syncsStack()
				before := r.identities()
				r.putOnPath("helm-4.2")
				r.run("hookorder plugin install")
				r.syncsStack()
				equal(r, "identities under Helm 4", r.identities(), before)
				r.run("helmfile destroy")
				r.holds()
			})
		})
	}
}

// A second `helmfile apply` finds nothing to do if helm-diff's rendering is what the upgrade has stored.
func TestWhatHelmDiffRendersIsWhatIsStored(t *testing.T) {
	t.Parallel()
	const values = " --set faults.earlyMigration=true,faults.lateCleanup=true,faults.fixedJobName=true"
	for name, c := range map[string]struct{ prefix, flags string }{
		"helmBinary":   {"hookorder ", ""},
		"postRenderer": {"", with + " --post-renderer-args=--release=$REL --post-renderer-args=--namespace=$REL"},
	} {
		t.Run(name, func(t *testing.T) {
			onHelmfilesHelms(t, func(r *release) {
				r.skipOn("4.0.0", cannotAdopt)
				r.replayHelmDiff()
				r.prefix = c.prefix
				r.helm("install --no-hooks" + values + c.flags)
				documents := func(text string) []string {
					return slices.Sorted(slices.Values(regexp.MustCompile(`\s*(?m:^---)\n`).Split(strings.TrimSpace(text), -1)))
				}
				for _, step := range []string{"an install", "an upgrade"} {
					stored := r.run("helm get manifest $REL -n $REL; helm get hooks $REL -n $REL")
					compared := r.run(c.prefix + "helm diff upgrade --allow-unreleased $REL charts/testchart --namespace $REL" + r.colorSwitch() + values + c.flags)
					equal(r, "after "+step, documents(compared), documents(stored))
					r.helm("upgrade --install" + values + c.flags)
				}
			})
		})
	}
}

func TestHelmDiff(t *testing.T) {
	plugin := os.Getenv("HOOKORDER_HELM_DIFF")
	if plugin == "" {
		t.Skip("HOOKORDER_HELM_DIFF does not name the folder of a built helm-diff")
	}
	onHelmfilesHelms(t, func(r *release) {
		r.run("mkdir -p helm/plugins && ln -s " + plugin + " helm/plugins/diff")
		helmfile := r.useHelmfile("helmfile.yaml")
		for _, values := range []string{"", " --set faults.earlyMigration=true,faults.lateCleanup=true"} {
			if values != "" && r.is("3") {
				break
			}
			first := r.expect(2, helmfile+"apply --detailed-exitcode"+values, "")
			second := r.expect(0, helmfile+"apply --detailed-exitcode"+values, "")
			lacks(r, first.stdout+first.stderr+second.stdout+second.stderr, "duplicate key")
			r.run(helmfile + "destroy")
			r.holds()
		}
	})
}

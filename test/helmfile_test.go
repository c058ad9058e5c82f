package test

import (
	"os"
	"strings"
	"testing"
)

// useHelmfile takes an example, for this release, and returns the start of a command line.
func (r *release) useHelmfile(file string) string {
	example := readFile(r, root, "examples", "helmfile", file)
	r.write("examples/helmfile/helmfile.yaml", strings.NewReplacer("name: shop\n", "name: "+r.name+"\n", "shop-helmfile", r.name).Replace(example))
	return "helmfile -f examples/helmfile/helmfile.yaml "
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

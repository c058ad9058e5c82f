package test

import (
	"strings"
	"testing"
)

const cannotAdopt = "this Helm fails an install that adopts an object, also with no post-renderer"

// An install adopts an object that an earlier one kept, one that the user has
// marked as the release's, and with --take-ownership any other.
func TestAnInstallThatAdoptsStillWorks(t *testing.T) {
	t.Parallel()
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: rel-keys, annotations: {helm.sh/resource-policy: keep}}}\n"
	const create = "kubectl -n $REL create secret generic $REL-keys"
	for name, c := range map[string]struct{ before, flags string }{
		"kept":  {before: "helm install $REL chart -n $REL && helm uninstall $REL -n $REL"},
		"taken": {before: create, flags: " --take-ownership"},
		"marked": {before: create + ` &&
			kubectl -n $REL label secret $REL-keys app.kubernetes.io/managed-by=Helm &&
			kubectl -n $REL annotate secret $REL-keys meta.helm.sh/release-name=$REL meta.helm.sh/release-namespace=$REL`},
	} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "4", func(r *release) {
				r.skipOn("4.0.0", cannotAdopt)
				r.useManifests(manyAccounts(1) + secret)
				r.run(c.before)
				before := r.identities()["Secret/keys"]
				r.helm("install" + with + c.flags)
				equal(r, "the Secret", r.identities()["Secret/keys"], before)
				r.uninstall("Secret/keys")
			})
		})
	}
}

func TestKeptSecretSurvivesReinstall(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		const name = "  name: rel-orchard-keys\n"
		r.useManifests(strings.Replace(readCase(r, "envfrom-config"), name, name+"  annotations: {helm.sh/resource-policy: keep}\n", 1))
		r.helm("install" + with)
		before := r.identities()["Secret/orchard-keys"]
		r.uninstall("Secret/orchard-keys", "Job/orchard-prepare")
		if r.is("4.0.0") || r.is("4.1") {
			contains(r, r.helmFails("install"+with), "original object")
			r.helm("upgrade --install" + with)
		} else {
			r.helm("install" + with)
		}
		equal(r, "the kept Secret", r.identities()["Secret/orchard-keys"], before)
	})
}

func TestTakeOwnershipKeepsLiveAccounts(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.skipOn("4.0.0", cannotAdopt)
		r.useCase("sa-shared-with-app")
		r.run("kubectl -n $REL create serviceaccount $REL-ledger")
		before := r.identities()["ServiceAccount/ledger"]
		r.helm("install --take-ownership" + with)
		equal(r, "the account", r.identities()["ServiceAccount/ledger"], before)
		r.uninstall()
	})
}

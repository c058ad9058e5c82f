package test

import (
	"strings"
	"testing"
)

// Each of these releases fails on its own.
func TestWithoutHookorder(t *testing.T) {
	t.Parallel()
	for name, missing := range map[string]string{
		"sa-shared-with-app":            `-ledger" not found`,
		"envfrom-config":                `-orchard-keys" not found`,
		"weight-tie":                    `-anvil-worker" not found`,
		"hook-keys-under-labels":        `-cobalt-token" not found`,
		"priorityclass-pull-secret-pvc": "no PriorityClass with name",
	} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "4", func(r *release) {
				r.useCase(name)
				r.timesOut("install", missing)
			})
		})
	}
	t.Run("post-delete-loses-rbac", func(t *testing.T) {
		onHelm(t, "4", func(r *release) {
			r.useCase("post-delete-loses-rbac")
			r.helm("install")
			r.timesOut("uninstall", `-willow" not found`)
		})
	})
}

// installAndUpgrade checks that the upgrade replaces none of the named objects.
func (r *release) installAndUpgrade(flags string, lasting ...string) {
	r.Helper()
	r.helm("install" + flags)
	before := r.identities()
	r.helm("upgrade" + flags)
	after := r.identities()
	for _, name := range lasting {
		if before[name] == "" || after[name] != before[name] {
			r.Errorf("%s was %q, and is %q after the upgrade", name, before[name], after[name])
		}
	}
}

// onHelm4Modes runs a test with each kind of copy.
func onHelm4Modes(t *testing.T, test func(r *release, flags string)) {
	t.Parallel()
	t.Run("lasting", func(t *testing.T) { onHelm(t, "4", func(r *release) { test(r, with) }) })
	t.Run("client-side", func(t *testing.T) { onHelm(t, "4", func(r *release) { test(r, with+" --server-side=false") }) })
}

func TestAccountSharedWithApp(t *testing.T) {
	onHelm4Modes(t, func(r *release, flags string) {
		r.useCase("sa-shared-with-app")
		r.installAndUpgrade(flags, "ServiceAccount/ledger")
		equal(r, "the Job's cloud identity", r.ran("ledger-schema", 2)[0].Account.Annotations["identity.example/role"], "ledger-writer")
		r.uninstall()
	})
}

func TestEnvFromConfig(t *testing.T) {
	onHelm4Modes(t, func(r *release, flags string) {
		r.useCase("envfrom-config")
		r.installAndUpgrade(flags, "Secret/orchard-keys", "ConfigMap/orchard-env")
		equal(r, "the Job's environment", r.ran("orchard-prepare", 2)[0].Env, map[string]string{"SIGNING_KEY": "placeholder-one", "STORE_HOST": "store.example"})
		r.uninstall("Job/orchard-prepare") // the chart gives it no hook-succeeded
	})
}

func TestWeightTie(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useCase("weight-tie")
		r.helm("install" + with)
		r.createdInOrder()
		equal(r, "may create ConfigMaps", r.ran("anvil-bootstrap", 1)[0].May("create", "configmaps"), true)
		r.helm("upgrade" + with)
		r.uninstall()
	})
}

func TestPostDeleteKeepsItsRights(t *testing.T) {
	onHelm4Modes(t, func(r *release, flags string) {
		r.useCase("post-delete-loses-rbac")
		r.installAndUpgrade(flags, "ServiceAccount/willow", "Role/willow-leases", "RoleBinding/willow-leases")
		r.uninstall()
		equal(r, "may delete leases", r.ran("willow-tidy", 1)[0].May("delete", "leases"), true)
	})
}

func TestHookTwinIsLeftAlone(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useCase("same-name-hook-twin")
		r.installAndUpgrade(with, "ServiceAccount/garnet")
		r.uninstall()
	})
}

func TestClassAndPullSecretAreCopiedButNoClaim(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		manifests := readCase(r, "priorityclass-pull-secret-pvc")
		r.useManifests(manifests)
		r.timesOut("install"+with+" --post-renderer-args=--report=report.json", `persistentvolumeclaims "`+r.name+`-quarry-data" not found`)
		contains(r, readFile(r, r.home, "report.json"), "late-dependency", "PersistentVolumeClaim/"+r.name+"-quarry-data")
		r.helm("uninstall")

		r.useManifests(strings.Replace(manifests, "persistentVolumeClaim: {claimName: rel-quarry-data}", "emptyDir: {}", 1))
		r.helm("install" + with)
		r.ran("quarry-seed", 1)
		r.uninstall()
	})
}

// With -g, Helm's command line does not tell the release's name.
func TestUnknownOwnerGetsTemporaryCopies(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useCase("sa-shared-with-app")
		r.env = append(r.env, "HELM_NAMESPACE="+r.name)
		r.run("helm install -g chart" + with)
		contains(r, r.run("helm get hooks $(helm list -q)"), "hookorder/copy: temporary")
		r.holds("ServiceAccount/ledger", "Deployment/ledger")
		r.run("helm uninstall $(helm list -q)")
		r.holds()
	})
}

func TestScalarsReachTheClusterAsWithAnyPostRenderer(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useCase("scalars-and-separators")
		r.helm("install" + with)
		data := r.live()["ConfigMap/relay-files"].Object["data"]
		r.uninstall()
		r.passThrough()
		r.helm("install" + with)
		equal(r, "data", data, r.live()["ConfigMap/relay-files"].Object["data"])
	})
}

// passThrough puts cat in hookorder's place.
func (r *release) passThrough() {
	r.run("rm -f helm/plugins/hookorder/hookorder")
	r.write("helm/plugins/hookorder/hookorder", "#!/bin/sh\nexec cat\n")
	r.env = append(r.env, "PATH="+r.home+"/helm/plugins/hookorder:"+strings.TrimSpace(r.run("echo $PATH")))
}

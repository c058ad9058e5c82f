package test

import "testing"

const (
	earlyMigration = " --set faults.earlyMigration=true"
	failingImage   = " --set image=registry.example/fail:1"
)

func TestStartingAndStoppingOnALiveRelease(t *testing.T) {
	t.Parallel()
	for name, lines := range map[string][]string{
		"start": {"install", "upgrade" + with, "rollback 1", "rollback 2", "upgrade"},
		"stop":  {"install" + with, "upgrade", "rollback 1", "upgrade" + with},
	} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "", func(r *release) {
				r.helm(lines[0])
				before := r.identities()
				for _, line := range lines[1:] {
					r.helm(line)
					equal(r, "identities after "+line, r.identities(), before)
				}
				r.uninstall()
			})
		})
	}
}

func TestUpgradeChangesRules(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.helm("install" + with + earlyMigration)
		r.helm("upgrade" + with + earlyMigration + " --set faults.missingFinalizers=true")
		lacks(r, r.run("kubectl -n $REL get role $REL-shop -o yaml"), "storefronts/finalizers")
	})
}

func TestHelm4UpgradesAHelm3Release(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.run("HELM_PLUGINS=none " + binDir(programs(r, "helm-3.19")[0]) + "/" + r.command("install"+with))
		before := r.identities()
		for _, line := range []string{"upgrade" + with, "upgrade" + with + earlyMigration, "rollback 1"} {
			r.helm(line)
			equal(r, "identities after "+line, r.identities(), before)
		}
		r.uninstall()
	})
}

func TestRetryAfterAFailedMigration(t *testing.T) {
	t.Parallel()
	for name, retry := range map[string][]string{
		"uninstall, install": {"uninstall", "install" + with + earlyMigration},
		"upgrade --install":  {"upgrade --install" + with + earlyMigration},
	} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "4", func(r *release) {
				contains(r, r.helmFails("install"+with+earlyMigration+failingImage), "pre-install", "migrate")
				for _, line := range retry {
					r.helm(line)
				}
				r.ran("migrate", 2)
				r.uninstall()
			})
		})
	}
}

func TestUninstallingAFailedInstallLeavesOnlyTheFailedJob(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.helmFails("install" + with + earlyMigration + failingImage)
		r.uninstall("Job/migrate")
	})
}

// Controllers write to these objects, so a second apply could conflict with them.
func TestObjectsThatControllersChange(t *testing.T) {
	onHelm4Modes(t, func(r *release, flags string) {
		r.useManifests(readFile(r, "testdata", "controlled.yaml"))
		r.installAndUpgrade(flags, "ServiceAccount/probe", "Secret/probe-token", "ClusterRole/probe")
		equal(r, "may list nodes", r.ran("probe", 1)[0].May("list", "nodes"), true)
		r.helm("uninstall")
		// Helm deletes an aggregated role and its parts at once. With or without
		// hookorder, the controller may then apply the role's rules, and so create a bare one.
		for name, object := range r.live() {
			if name != "ClusterRole/probe" || object.Object["aggregationRule"] != nil {
				r.Errorf("%s is left", name)
			}
		}
	})
}

func TestRetryAfterARefusedCopy(t *testing.T) {
	const elsewhere = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: rel-far, namespace: rel-far}}\n"
	onHelm(t, "4", func(r *release) {
		r.useManifests(manyAccounts(4) + elsewhere)
		contains(r, r.helmFails("install"+with), `-far" not found`)
		r.uninstall()
		r.helmFails("install" + with)
		r.run("kubectl create namespace $REL-far")
		r.helm("upgrade --install" + with)
		r.uninstall()
	})
}

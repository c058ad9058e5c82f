package test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// onEachHelmEarly runs a test on each Helm that can adopt. Its commands start as plain ones.
func onEachHelmEarly(t *testing.T, test func(r *release)) {
	onHelm(t, "", func(r *release) {
		r.skipOn("4.0.0", "this Helm cannot adopt, so it gets the post-renderer: see TestEarlyFallsBackOnThePostRenderer")
		test(r)
	})
}

// early puts hookorder, with any flags, in front of the Helm commands that follow.
func (r *release) early(flags ...string) { r.prefix = "hookorder " + strings.Join(flags, " ") + " " }

func (r *release) defineExternalSecrets() {
	r.define(crd("external-secrets.io", "ExternalSecret", "externalsecrets", "Namespaced"))
}

// livesOn takes an installed release through upgrades and rollbacks, with and without hookorder.
func (r *release) livesOn() {
	r.Helper()
	before := r.identities()
	for _, step := range [][2]string{{r.prefix, "upgrade"}, {r.prefix, "rollback 1"}, {"", "upgrade"}, {"", "rollback 2"}, {r.prefix, "upgrade"}} {
		r.prefix = step[0]
		r.helm(step[1])
		equal(r, "identities after "+step[0]+step[1], r.identities(), before)
	}
}

// leavesOnly checks, once controllers have caught up, what is left after an uninstall.
func (r *release) leavesOnly(names ...string) {
	r.Helper()
	r.helm("uninstall")
	eventually(r, func() string {
		if live := r.live(); len(live) > len(names) {
			return fmt.Sprint("left: ", slices.Collect(maps.Keys(live)))
		}
		return ""
	})
	r.holds(names...)
	r.isTidy()
}

// isTidy checks that no run has left a lock or a file.
func (r *release) isTidy() {
	r.Helper()
	equal(r, "locks and files", r.run("kubectl -n $REL get leases -o name; ls -A $TMPDIR"), "")
}

func TestEarlyLifecycle(t *testing.T) {
	t.Parallel()
	const timeout = "timed out|deadline exceeded"
	for input, c := range map[string]struct {
		failure string
		left    []string
	}{
		"sa-shared-with-app":                     {failure: timeout},
		"envfrom-config":                         {timeout, []string{"Job/orchard-prepare"}},
		"priorityclass-pull-secret-pvc":          {failure: timeout},
		"reports/hook-needs-externalsecret":      {failure: timeout},
		"reports/crd-and-resource-together":      {failure: "no matches for kind"},
		"reports/subchart-hook-in-new-namespace": {failure: `-annex" not found`},
	} {
		t.Run(input, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.defineExternalSecrets()
				use := func(r *release) {
					r.useManifests(strings.ReplaceAll(readCase(r, input), "winch.example", r.name+".example"))
				}
				plain := newRelease(r.TB, r.helmName)
				if use(plain); !regexp.MustCompile(c.failure).MatchString(plain.helmFails("install --timeout 4s")) {
					r.Error("plain Helm fails for another reason")
				}
				use(r)
				r.early()
				r.helm("install")
				if strings.Contains(input, "subchart") {
					r.workspace = r.name + "-annex"
				}
				r.livesOn()
				r.leavesOnly(c.left...)
			})
		})
	}
}

func TestEarlyWeightTie(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(readCase(r, "weight-tie") + manyAccounts(1))
		r.timesOut("install", `-anvil-worker" not found`)
		r.run(r.command("uninstall") + "; kubectl -n $REL delete jobs --all")
		r.early()
		r.helm("install")
		equal(r, "may create ConfigMaps", r.ran("anvil-bootstrap", 1)[0].May("create", "configmaps"), true)
		r.helm("upgrade")
		r.helm("rollback 1")
		r.leavesOnly()
	})
}

func TestEarlyGivesAnUpgradeWhatIsNewInIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, second, missing string }{
		"a key":      {withoutNewKey(t), readCase(t, "upgrade-new-secret-key"), `no key "queue-url"`},
		"an account": {readCase(t, "reports/account-new-in-upgrade.v1"), readCase(t, "reports/account-new-in-upgrade.v2"), `-shift" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.useManifests(c.first)
				r.helm("install")
				before := r.live()
				r.useManifests(c.second)
				r.timesOut("upgrade", c.missing)
				r.early()
				r.helm("upgrade")
				r.prefix = ""
				r.useManifests(strings.Replace(c.second, "queue.example", "other.example", 1))
				r.helm("upgrade") // which would conflict with a key that we had written in another way
				r.helm("rollback 1")
				after := r.live()
				for name, object := range before {
					equal(r, name, after[name].GetUID(), object.GetUID())
				}
				r.leavesOnly()
			})
		})
	}
}

func withoutNewKey(t testing.TB) string {
	second := readCase(t, "upgrade-new-secret-key")
	return strings.Replace(second[:strings.LastIndex(second, "---")], "  queue-url: queue.example:5672\n", "", 1)
}

func TestEarlyDatabase(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(readFile(r, "testdata", "database.yaml"))
		r.early("--fix early-database")
		contains(r, r.expect(0, r.command("install"), "").stderr, r.own("waiting for StatefulSet/rel-db to be ready"))
		database, migration := r.ran("db", 1)[0], r.ran("migrate", 1)[0]
		equal(r, "the database was ready first", database.Time.Before(migration.Time), true)
		r.finishedBefore("migrate", "Deployment/app")
		password := database.Env["password"]
		contains(r, migration.Env["DSN"], ":"+password+"@")
		contains(r, r.run("helm get manifest $REL -n $REL"), "password: "+password)
		equal(r, "the Secret", r.run("kubectl -n $REL get secret $REL-db -o jsonpath={.data.password} | base64 -d"), password)
		r.helm("upgrade")
		r.leavesOnly()

		r.early()
		contains(r, r.expect(0, r.command("install"), "").stderr, "--fix early-database")
	})
}

func TestEarlyRescuesAHungInstall(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.timesOut("install"+earlyMigration, `-shop" not found`)
		r.early()
		r.helmFails("upgrade --install" + earlyMigration + failingImage)
		r.helm("upgrade --install" + earlyMigration)
		r.leavesOnly()
	})
}

func TestEarlyBringsACorrectedSecretToTheHook(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.early()
		r.helmFails("install --set databaseURL=wrong" + earlyMigration + failingImage)
		r.helm("upgrade --install --set databaseURL=right" + earlyMigration)
		equal(r, "the Job's database", r.ran("migrate", 2)[1].Env["DATABASE_URL"], "right")
		r.leavesOnly()
	})
}

func TestEarlyUninstallsAFailedInstall(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useCase("reports/uninstall-after-failed-install")
		r.helmFails("install --timeout 3s")
		r.timesOut("uninstall", `-x" not found`)
		r.early()
		r.leavesOnly()
	})
}

func TestEarlyWritesNothingForAHealthyChart(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.early()
		equal(r, "messages", r.expect(0, r.command("install"), "").stderr+r.expect(0, r.command("upgrade"), "").stderr, "")
		if lacks(r, r.run("helm get hooks $REL -n $REL"), "hookorder"); r.is("3") {
			r.createdInOrder()
		}
		equal(r, "writes of hookorder", r.ownWrites(), nil)
	})
}

// ownWrites returns what hookorder itself has written in the namespace, but for its Lease.
func (r *release) ownWrites() []string {
	all, err := r.Writes()
	must(r, err)
	var names []string
	for _, w := range all {
		if w.Agent == "hookorder" && w.Resource != "leases" && (w.Namespace == r.name || w.Name == r.name) {
			names = append(names, w.Resource+"/"+w.Name)
		}
	}
	return names
}

func TestEarlyFallsBackOnThePostRenderer(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.run("hookorder plugin uninstall")
		r.useCase("sa-shared-with-app")
		install := "hookorder helm install -g chart -n $REL"
		if r.is("4.0.0") {
			install = "hookorder " + r.command("install")
		}
		contains(r, r.expect(0, install, "").stderr, "runs only as a post-renderer")
		r.holds("ServiceAccount/ledger", "Deployment/ledger")
	})
}

func TestEarlyWithObjectsThatControllersChange(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(readFile(r, "testdata", "controlled.yaml"))
		r.early()
		r.installAndUpgrade("", "ServiceAccount/probe", "Secret/probe-token", "ClusterRole/probe")
		equal(r, "may list nodes", r.ran("probe", 1)[0].May("list", "nodes"), true)
	})
}

func TestEarlyMakesNoHookWithRandomContent(t *testing.T) {
	onHelm(t, "3", func(r *release) {
		r.useManifests(strings.NewReplacer("placeholder-value", "{{ randAlpha 9 }}", "  name: rel-s\n", "  name: rel-s\n  annotations: {helm.sh/hook: pre-install}\n").
			Replace(readCase(r, "harm/adopted-secret")))
		r.early()
		contains(r, r.expect(0, r.command("install"), "").stderr, "random content")
		equal(r, "writes of hookorder", r.ownWrites(), nil)
	})
}

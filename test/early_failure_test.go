package test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEarlyAfterAFailedHook(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flag string
		left []string
	}{
		"recorded": {"", []string{"Job/migrate", "Role/shop", "RoleBinding/shop", "ClusterRole/shop", "ClusterRoleBinding/shop", "Secret/shop", "ServiceAccount/shop"}},
		"atomic":   {" --atomic", []string{"Job/migrate"}},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.early()
				flag := c.flag
				if r.is("4") {
					flag = strings.Replace(flag, "atomic", "rollback-on-failure", 1)
				}
				contains(r, r.helmFails("install"+flag+earlyMigration+failingImage), "pre-install")
				r.holds(c.left...)
				r.helm("upgrade --install" + earlyMigration)
				r.leavesOnly()
			})
		})
	}
}

func TestEarlyUndoesAnUpgradeWhoseHookFailed(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.early()
		r.useManifests(withoutNewKey(r) + readCase(r, "reports/account-new-in-upgrade.v1"))
		r.helm("install")
		before := r.identities()
		second := readCase(r, "upgrade-new-secret-key") + readCase(r, "reports/account-new-in-upgrade.v2")
		r.useManifests(strings.Replace(second, "marten-shift:1", "fail:1", 1))
		contains(r, r.helmFails("upgrade"), "added the key queue-url", "took back ServiceAccount", "left the key queue-url") // the first hook has read it
		equal(r, "objects", slices.Sorted(maps.Keys(r.identities())), slices.Sorted(maps.Keys(before)))
		r.useManifests(second)
		r.helm("upgrade")
		r.leavesOnly()
	})
}

func TestEarlyUndoesWhatCameBeforeARefusal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ cause, flags, message, cure string }{
		"a quota": {
			`kubectl -n $REL create quota accounts --hard count/serviceaccounts=0
			until kubectl -n $REL get quota accounts -o jsonpath={.status.used} | grep count; do sleep 0.2; done`,
			"", "exceeded quota", "kubectl -n $REL delete quota accounts",
		},
		"too few rights": {
			"kubectl -n $REL create rolebinding team --clusterrole edit --user team; kubectl create clusterrolebinding view-$REL --clusterrole system:controller:generic-garbage-collector --user team",
			" --kube-as-user team", "forbidden", "kubectl create clusterrolebinding admin-$REL --clusterrole cluster-admin --user team",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				own := strings.NewReplacer("user team", "user team-$REL")
				r.early("--preflight=warn") // which would else stop before the first write
				r.run(own.Replace(c.cause))
				install := "install" + earlyMigration + own.Replace(c.flags)
				contains(r, r.helmFails(install), "cannot create", c.message, r.own("took back"))
				r.holds()
				equal(r, "releases", r.run("kubectl -n $REL get secrets -o name"), "")
				r.run(own.Replace(c.cure))
				r.helm(install)
				r.leavesOnly()
			})
		})
	}
}

func TestEarlyNeverTouchesSomeoneElsesObject(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.early()
		r.run("kubectl -n $REL create secret generic $REL-shop --from-literal mine=kept --from-literal DATABASE_URL=mine")
		contains(r, r.helmFails("install"+earlyMigration), "[foreign-object]")
		r.early("--preflight=off")
		contains(r, r.helmFails("install"+earlyMigration), "invalid ownership metadata")
		r.early()
		equal(r, "writes of hookorder", r.ownWrites(), nil)
		r.skipOn("3.9", "this Helm has no --take-ownership")
		r.helm("install --take-ownership" + earlyMigration + " --set databaseURL=mine")
		lacks(r, strings.Join(r.ownWrites(), " "), "secrets/")
	})
}

func TestEarlyGoesOnWithoutADatabaseThatNeverTurnsReady(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(strings.NewReplacer("slow:1", "unready:1", "migrate:1", "fail:1").Replace(readFile(r, "testdata", "database.yaml")))
		r.early("--fix early-database")
		contains(r, r.helmFails("install --timeout 8s"), "gave up waiting for StatefulSet/", "pre-install")
		r.leavesOnly("Job/migrate")
		r.useManifests(readFile(r, "testdata", "database.yaml"))
		r.helm("install")
	})
}

// Each step is held open: by a Helm or a write that waits for a file, a
// database that is not ready, or a hook that hangs.
func TestEarlyIsInterrupted(t *testing.T) {
	t.Parallel()
	const untilWaiting = `until grep -q "waiting for StatefulSet" log; do sleep 0.1; done`
	steps := map[string]struct{ from, to, holdAt, reached string }{
		"starting": {"", "", "--post-renderer", "until test -e held; do sleep 0.1; done"},
		"dry run":  {"", "", "--dry-run", "until test -e held; do sleep 0.1; done"},
		"writing":  {"", "", "", "until test -e held; do sleep 0.1; done"},
		"waiting":  {"slow:1", "unready:1", "", untilWaiting},
		"hook":     {"migrate:1", "hang:1", "", `until kubectl -n $REL get job $REL-migrate -o jsonpath={.status.ready} | grep 1; do sleep 0.2; done`},
	}
	for name, step := range steps {
		// Ctrl-C reaches the whole process group.
		for signal, kill := range map[string]string{"INT": "kill -INT -- -$!", "TERM": "kill -TERM $!", "KILL": "kill -KILL $!"} {
			t.Run(name+"/"+signal, func(t *testing.T) {
				onEachHelmEarly(t, func(r *release) {
					good := readFile(r, "testdata", "database.yaml")
					r.useManifests(strings.Replace(good, step.from, step.to, 1))
					r.write("slow/helm", "#!/bin/sh\ncase \"$*\" in *"+cmp.Or(step.holdAt, "nowhere")+"*) touch held; while test -e held; do sleep 0.1; done; esac\nexec "+binDir(r.helmName)+"/helm \"$@\"\n")
					if r.early("--fix early-database"); name == "writing" {
						r.holdFirstEarlyWrite()
					}
					r.run("set -m; HELM_BIN=$PWD/slow/helm " + r.command("install -f <(echo 'a: b')") + " >log 2>&1 &\n" +
						step.reached + "; " + kill + "; if wait $!; then exit 1; fi; rm -f held")
					if signal != "KILL" {
						r.isTidy()
					}
					eventually(r, func() string { return r.run("helm list --pending -q -n $REL") })
					r.run("kubectl -n $REL delete jobs,statefulsets --all --cascade=foreground") // their pods would never be replaced
					r.useManifests(good)
					r.helm("upgrade --install")
					r.leavesOnly()
				})
			})
		}
	}
}

func TestEarlyTwoRunsAtOnce(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(readFile(r, "testdata", "database.yaml"))
		r.early("--fix early-database")
		install := r.command("install") + " >>log 2>&1 && echo won || echo lost"
		equal(r, "outcomes", r.run("{ ("+install+") & ("+install+"); wait; } | sort"), "lost\nwon\n")
		password := r.ran("db", 1)[0].Env["password"]
		contains(r, r.ran("migrate", 1)[0].Env["DSN"], password)
		contains(r, r.run("helm get manifest $REL -n $REL"), password)
		r.holds("Secret/db", "Service/db", "StatefulSet/db", "Deployment/app")
		r.leavesOnly()
	})
}

func TestEarlyTellsHowToGoOnAfterAKilledHelm(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.run(r.command("install"+earlyMigration) + ` & until kubectl -n $REL get job $REL-migrate; do sleep 0.2; done; kill -KILL $!`)
		r.early()
		contains(r, r.helmFails("upgrade --install"+earlyMigration), "hookorder unlock "+r.name)
		r.run("hookorder unlock $REL -n $REL")
		r.helm("upgrade --install" + earlyMigration)
	})
}

func TestEarlySaysWhyAHookIsStuck(t *testing.T) {
	t.Parallel()
	for missing, input := range map[string]string{
		`-x-outside does not exist`: readCase(t, "reports/uninstall-after-failed-install"),
		`-ledger" not found`:        strings.Replace(readCase(t, "sa-shared-with-app"), "name: rel-ledger\n", "name: rel-other\n", 1),
	} {
		t.Run(missing, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.useManifests(input)
				r.early()
				// Helm's own timeout is far off, so the line has come while it waits.
				log := r.run(r.command("install") + ` 2>log & until grep -q "cannot start" log; do kill -0 $!; sleep 0.2; done; sleep 4; cat log; kill $!; ! wait $!`)
				contains(r, log, missing)
				equal(r, "times said", strings.Count(log, "cannot start"), 1)
			})
		})
	}
}

func TestEarlyFailsOnFindingsAboutHooks(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.early("--fail-on warning --report report.json")
		contains(r, r.helmFails("install --set faults.waitDeadlock=true"), "wait-deadlock")
		contains(r, readFile(r, r.home, "report.json"), "wait-deadlock")
		r.holds()
	})
}

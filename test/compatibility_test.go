package test

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

const (
	// released is the commit of version 1 of the config, JSON, annotations and static charts.
	released = "cd60019"
	// withBaselines is that of version 1 of baselines.
	withBaselines = "5f26f20"
	// withLeases is that of version 1 of Leases and patched charts.
	withLeases = "2f01310"
)

var builds = map[string]func() ([]byte, error){
	released:      buildOnce(released),
	withBaselines: buildOnce(withBaselines), withLeases: buildOnce(withLeases),
}

func buildOnce(commit string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) {
		const script = `mkdir "$1" && git archive "$2" | tar -x -C "$1" && cd "$1" && go build -o hookorder .`
		cmd := exec.Command("sh", "-c", script, "sh", filepath.Join(scratch, commit), commit)
		cmd.Dir = root
		return cmd.CombinedOutput()
	})
}

// binaryOf returns that version of the program.
func binaryOf(t testing.TB, commit string) string {
	if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
		t.Skip("this checkout lacks the commit", commit)
	}
	if out, err := builds[commit](); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(scratch, commit, "hookorder")
}

func releasedBinary(t testing.TB) string { return binaryOf(t, released) }

func TestABaselineWithoutFingerprintsHidesWhatItDid(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds another version")
	}
	t.Parallel()
	u, old := newUser(t), binaryOf(t, withBaselines)
	files, err := filepath.Glob("testdata/cases/*.yaml")
	must(t, err)
	for _, file := range append(files, "testdata/cases/reports/hook-lacks-verb.yaml", "testdata/cases/reports/role-with-unreal-verb.yaml") {
		for _, flags := range []string{" -n demo", " -n demo --target argocd"} {
			u.write("in.yaml", readFile(t, file))
			u.run(old + " check in.yaml --fail-on none --format json > known.json" + flags)
			contains(t, u.run("hookorder check in.yaml --fail-on none --baseline known.json"+flags), "no findings")
		}
	}
}

func TestReleasesOfTheReleasedVersionUpgrade(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		flags := asDeployer + " --post-renderer-args=--fix=default-account,fresh-config --set migration.enabled=true,faults.defaultAccount=true" + earlyMigration
		r.run(releasedBinary(r) + " plugin install")
		r.helm("install" + flags)
		before := r.identities()
		r.run("hookorder plugin install")
		for _, line := range []string{"upgrade" + flags, "rollback 1", "upgrade" + flags} {
			r.helm(line)
			equal(r, "identities after "+line, r.identities(), before)
		}
		r.uninstall()
	})
}

func TestChartsOfTheReleasedVersionUpgrade(t *testing.T) {
	onHelm(t, "3", func(r *release) {
		r.useCase("sa-shared-with-app")
		r.run(r.command("template") + " | " + releasedBinary(r) + " chart frozen")
		r.run("helm install $REL frozen -n $REL")
		before := r.identities()
		r.freeze()
		r.helm("upgrade")
		equal(r, "identities", r.identities(), before)
		r.uninstall()
	})
}

func TestWhatAKilledRunOfAnEarlierVersionLeftIsTakenOver(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.prefix = binaryOf(r, withLeases) + " "
		r.killDuring(r.dial("hard=true,password=kept,job=hang"), untilThereIs("job/rel-migrate")+"; sleep 2")
		before := r.identities()
		r.early("--fix pending-release")
		r.helm(r.dial("hard=true,password=kept"))
		equal(r, "identities", r.identities(), before)
	})
}

func TestALastingBindingOfAnEarlierVersionIsReplaced(t *testing.T) {
	onHelm(t, "4.2", func(r *release) {
		r.useDials()
		r.run(binaryOf(r, withLeases) + " plugin install")
		r.helmFails(r.dial("verb=get,job=fail") + with)
		equal(r, "the binding", r.get("rolebinding/rel-app", ".metadata.annotations.hookorder/copy"), "lasting")
		r.early()
		r.helm(r.dial("verb=get,role=rel-other"))
		equal(r, "its role", r.get("rolebinding/rel-app", ".roleRef.name"), r.name+"-other")
	})
}

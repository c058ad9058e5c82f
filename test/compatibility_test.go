package test

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// released is the commit of version 1 of the config, JSON, annotations and static charts.
const released = "cd60019"

var buildReleased = sync.OnceValues(func() ([]byte, error) {
	const script = `mkdir "$1" && git archive "$2" | tar -x -C "$1" && cd "$1" && go build -o hookorder .`
	cmd := exec.Command("sh", "-c", script, "sh", filepath.Join(scratch, released), released)
	cmd.Dir = root
	return cmd.CombinedOutput()
})

// releasedBinary returns that version of the program.
func releasedBinary(t testing.TB) string {
	if exec.Command("git", "cat-file", "-e", released).Run() != nil {
		t.Skip("this checkout lacks the commit", released)
	}
	if out, err := buildReleased(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(scratch, released, "hookorder")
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

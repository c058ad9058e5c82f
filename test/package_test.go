package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// inRepository runs a command with the developer's Go.
func inRepository(t testing.TB, env string, args ...string) {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = root, append(os.Environ(), env)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
}

func TestPluginInstallAndUninstall(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.run("hookorder plugin uninstall")
		r.helmFails("template" + with)
		inRepository(r, "GOBIN="+r.home, "go", "install", ".")
		r.run("./hookorder plugin install && ./hookorder plugin install")
		contains(r, r.helm("template"+with+earlyMigration), "hookorder/copy")
	})
}

func TestPluginSparesHelm3sPlugins(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		helm3 := binDir(programs(r, "helm-3.19")[0]) + "/helm"
		r.run("hookorder plugin uninstall")
		r.write("helm/plugins/greet/plugin.yaml", "{name: greet, version: 1.0.0, command: echo hello}\n")
		contains(r, r.expect(2, "hookorder plugin install", "").stderr, "greet", "--dir", "HELM_PLUGINS=")
		r.run("hookorder plugin install --dir helm/plugins-helm4")
		contains(r, r.run("HELM_PLUGINS=$HOME/helm/plugins:$HOME/helm/plugins-helm4 "+r.command("template"+with+earlyMigration)), "hookorder/copy")
		equal(r, "Helm 3's plugin", r.run(helm3+" greet"), "hello\n")

		r.run("hookorder plugin install --force")
		r.expect(1, helm3+" greet", "")
	})
}

func TestArchives(t *testing.T) {
	t.Parallel()
	programs(t, "helm-4")
	dist := t.TempDir()
	inRepository(t, "DIST="+dist, "sh", "scripts/dist.sh", runtime.GOOS+"/"+runtime.GOARCH)
	u := newUser(t)
	u.run("(cd " + dist + " && shasum -a 256 -c checksums.txt); tar -xzf " + dist + "/hookorder_*.tar.gz")
	equal(t, "the version", u.run("./hookorder --version"), u.run("hookorder --version"))
	contains(t, u.run("source completions/hookorder.bash; complete -p hookorder; ./hookorder __complete --target ''"), "__start_hookorder", "helm4")

	t.Run("plugin", func(t *testing.T) {
		onHelm(t, "4", func(r *release) {
			r.run("hookorder plugin uninstall")
			r.run("helm plugin install --verify=false " + filepath.Join(dist, "*.tgz"))
			r.helm("install" + with + earlyMigration)
			r.uninstall()
		})
	})
}

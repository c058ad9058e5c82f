package test

import (
	"debug/buildinfo"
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

// snapshot builds the Linux artifacts of a release in a copy of the checkout, signed with a throwaway key.
// It returns their folder, and the key's public ring.
func snapshot(t *testing.T) (dist, keyring string) {
	needs(t, "gpg")
	u := newUser(t, programs(t, "goreleaser-")[0])
	u.withGo()
	gnupg, err := os.MkdirTemp("", "gnupg") // its agent's socket needs a short path
	must(t, err)
	u.env = append(u.env, "GNUPGHOME="+gnupg, "HOOKORDER_LINUX_ONLY=1", "HOOKORDER_SIGNING_KEY=throwaway")
	defer u.run("gpgconf --kill all; rm -r $GNUPGHOME")
	u.run(`gpg --batch --passphrase '' --quick-generate-key throwaway rsa2048 sign; gpg --export > keyring.gpg
		mkdir checkout; tar -C ` + root + ` --exclude ./.git --exclude ./dist --exclude ./bin -c . | tar -C checkout -x --no-same-owner; cd checkout
		git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm all
		goreleaser release --clean --snapshot
		gpg --verify dist/checksums.txt.sig dist/checksums.txt
		mv dist ..; cd ..; rm -rf checkout`)
	return u.home + "/dist", u.home + "/keyring.gpg"
}

func TestTheArtifactsOfARelease(t *testing.T) {
	t.Parallel()
	programs(t, "helm-4")
	needs(t, "dpkg", "rpm")
	dist, keyring := snapshot(t)
	const version = "0.0.1-snapshot" // with no tag
	for _, arch := range []string{"amd64", "arm64"} {
		u := newUser(t)
		u.env = append(u.env, "STEM="+dist+"/hookorder_"+version+"_linux_"+arch, "PATH=/usr/sbin:/usr/bin:/sbin:/bin")
		u.run("(cd " + dist + ` && sha256sum -c checksums.txt)
			mkdir archive deb rpm; tar -C archive -xzf $STEM.tar.gz
			dpkg --root deb --log /dev/null --force-architecture --force-not-root --install $STEM.deb
			rpm --root $PWD/rpm --ignorearch --install $STEM.rpm`)
		for _, program := range []string{"archive/hookorder", "deb/usr/bin/hookorder", "rpm/usr/bin/hookorder"} {
			info, err := buildinfo.ReadFile(filepath.Join(u.home, program))
			must(t, err)
			contains(t, info.String(), "GOARCH="+arch, "CGO_ENABLED=0")
			if arch == runtime.GOARCH {
				equal(t, program, u.run(program+" --version"), "hookorder "+version+"\n")
				contains(t, u.pipe(manyAccounts(1), program), "helm.sh/hook-weight")
			}
		}
		u.run("test -x deb/usr/bin/hookorder-helm; test -x rpm/usr/bin/hookorder-helm")
		contains(t, u.run("source deb/usr/share/bash-completion/completions/hookorder; complete -p hookorder; ls archive/completions"), "__start_hookorder", "hookorder.zsh")
	}

	t.Run("plugin", func(t *testing.T) {
		onHelm(t, "4", func(r *release) {
			name := "hookorder-" + version + "-plugin-linux-" + runtime.GOARCH + ".tgz"
			r.run("hookorder plugin uninstall; cp " + filepath.Join(dist, name) + "* .; printf x >> " + name)
			contains(r, r.expect(1, "helm plugin install --keyring "+keyring+" "+name, "").stderr, "sha256 sum does not match")
			r.run("helm plugin install --keyring " + keyring + " " + filepath.Join(dist, name))
			r.run("helm plugin verify --keyring " + keyring + " " + filepath.Join(dist, name))
			r.helm("install" + with + earlyMigration)
			r.uninstall()
		})
	})
}

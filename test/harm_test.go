package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/test/generate"
)

// beside runs a story with plain Helm, and again in another namespace with the flags.
// What it returns, which is what the user is left with, must be the same.
func beside(t *testing.T, version, flags string, story func(r *release, flags string) string) {
	onHelm(t, version, func(r *release) {
		r.skipOn("4.0.0", cannotAdopt)
		plain := story(newRelease(r.TB, r.helmName), "")
		equal(r, "the outcome, against plain Helm's", story(r, flags), plain)
	})
}

// survives reports whether an object has its UID and keys after something is done.
func (r *release) survives(object string, do func()) string {
	r.Helper()
	before := r.live()[object]
	do()
	after := r.live()[object]
	if after == nil || after.GetUID() != before.GetUID() {
		return object + " is lost"
	}
	if mine := `mine:`; strings.Contains(fmt.Sprint(before.Object["data"]), mine) && !strings.Contains(fmt.Sprint(after.Object["data"]), mine) {
		return object + " has lost a key"
	}
	return object + " survives"
}

// mark makes an object look like the release's, so that an install adopts it with no flag.
func (r *release) mark(object string) {
	r.run(r.own("kubectl -n $REL label " + object + " app.kubernetes.io/managed-by=Helm && " +
		"kubectl -n $REL annotate " + object + " meta.helm.sh/release-name=$REL meta.helm.sh/release-namespace=$REL"))
}

const createSecret = "kubectl -n $REL create secret generic $REL-s --from-literal mine=kept"

func TestAdoptedObjectsSurvive(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ input, object, create, flags string }{
		"a Secret":          {"adopted-secret", "Secret/s", createSecret, " --take-ownership --server-side=false"},
		"a replaced Secret": {"adopted-secret", "Secret/s", createSecret, " --replace --server-side=false"},
		"an account":        {"adopted-account", "ServiceAccount/a0", "kubectl -n $REL create sa $REL-a0; kubectl -n $REL create secret generic reg", " --take-ownership"},
	} {
		t.Run(name, func(t *testing.T) {
			beside(t, "4", with, func(r *release, flags string) string {
				r.useCase("harm/" + c.input)
				if r.run(c.create); strings.Contains(c.flags, "replace") {
					r.mark("secret/rel-s")
				}
				return r.survives(c.object, func() { r.helm("install" + flags + c.flags) })
			})
		})
	}
}

func TestAnAdoptionThatCannotBeForeseenFailsAndDeletesNothing(t *testing.T) {
	onHelm4Modes(t, func(r *release, flags string) {
		r.skipOn("4.0.0", cannotAdopt)
		r.useCase("harm/adopted-account")
		r.run("kubectl -n $REL create sa $REL-a0; kubectl -n $REL create secret generic reg")
		r.mark("sa/rel-a0")
		equal(r, "the account", r.survives("ServiceAccount/a0", func() {
			contains(r, r.helmFails("install"+flags), r.own(`"rel-a0"`))
			r.helm("install --replace" + flags) // the manual's cure
		}), "ServiceAccount/a0 survives")
	})
}

func TestAFailedInstallDoesNotTakeWhatItWouldHaveAdopted(t *testing.T) {
	beside(t, "4", with, func(r *release, flags string) string {
		r.useManifests(strings.Replace(readCase(r, "harm/adopted-secret"), "image: ok", "image: fail", 1))
		r.run(createSecret)
		return r.survives("Secret/s", func() { r.helmFails("install --take-ownership --rollback-on-failure" + flags) })
	})
}

func TestHideSecretHidesCopies(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		for input, flags := range map[string]string{"adopted-secret": with, "renamed-copy-collides": fix("fresh-config")} {
			r.useCase("harm/" + input)
			shown := r.helm("install --dry-run=server --hide-secret" + flags)
			contains(r, shown, "hookorder/copy")
			lacks(r, shown, "placeholder-value")
		}
	})
}

func TestKeptAccountSurvivesAnInstallerWhoCannotList(t *testing.T) {
	beside(t, "4", with, func(r *release, flags string) string {
		r.useCase("harm/kept-account")
		r.helm("install" + flags)
		r.helm("uninstall")
		r.run(`kubectl -n $REL create role team --verb '*' --resource secrets
			kubectl -n $REL create role accounts --verb get,create,patch,update,delete --resource serviceaccounts
			for role in team accounts; do kubectl -n $REL create rolebinding $role --role $role --user team; done`)
		return r.survives("ServiceAccount/k", func() { r.helm("install --kube-as-user team" + flags) })
	})
}

func TestAnyResourcePolicyKeeps(t *testing.T) {
	beside(t, "4", with, func(r *release, flags string) string {
		r.useCase("harm/other-resource-policy")
		r.helm("install" + flags)
		return r.survives("Secret/creds", func() { r.helm("uninstall") })
	})
}

func TestRenamedCopySparesTheUsersSecret(t *testing.T) {
	beside(t, "4", fix("fresh-config"), func(r *release, flags string) string {
		r.useCase("harm/renamed-copy-collides")
		r.helm("install")
		r.run("kubectl -n $REL create secret generic $REL-s-hook")
		return r.survives("Secret/s-hook", func() { r.helm("upgrade" + flags) })
	})
}

func TestDeployerSparesWhatIsSomeoneElses(t *testing.T) {
	t.Parallel()
	for object, create := range map[string]string{
		"ClusterRole/shared": "kubectl create clusterrole $REL-shared --verb get --resource pods",
		"ServiceAccount/a0":  "kubectl -n $REL create serviceaccount $REL-a0",
	} {
		t.Run(object, func(t *testing.T) {
			beside(t, "4", with+" --post-renderer-args=--deployer=$REL-dep", func(r *release, flags string) string {
				r.useCase("harm/deployer-shares-a-name")
				r.run(create)
				return r.survives(object, func() { r.try(r.command("install"+flags), "") })
			})
		})
	}
}

func TestDeployerRunsWithNoHooks(t *testing.T) {
	beside(t, "4", with+" --post-renderer-args=--deployer=$REL-dep", func(r *release, flags string) string {
		r.useCase("harm/deployer-shares-a-name")
		r.helm("install --no-hooks --wait --wait-for-jobs" + flags)
		r.useCase("reports/account-new-in-upgrade.v1") // the glob now matches nothing
		r.helm("upgrade" + flags)
		return fmt.Sprint(r.ran("dep", 1)[0].May("get", "configmaps"))
	})
}

func TestPodsCanBeCreatedAfterTheDefaultAccountFixIsGone(t *testing.T) {
	t.Parallel()
	for _, back := range []string{"rollback 1", "upgrade"} {
		t.Run(back, func(t *testing.T) {
			beside(t, "", fix("default-account"), func(r *release, flags string) string {
				r.skipOn("3.9", "this Helm passes no arguments to a post-renderer")
				r.useCase("reports/rollback-keeps-account.v1")
				r.helm("install")
				r.helm("upgrade" + flags)
				r.helm(back)
				return r.run("kubectl -n $REL get deployment $REL-stoat -o jsonpath='{..serviceAccountName}{..serviceAccount}'")
			})
		})
	}
}

func TestNamespaceIsAskedOfHelm(t *testing.T) {
	t.Parallel()
	for name, setting := range map[string]string{
		"variable":   "export HELM_NAMESPACE=$REL",
		"kubeconfig": "cp $KUBECONFIG mine; export KUBECONFIG=mine; kubectl config set-context --current --namespace $REL",
	} {
		t.Run(name, func(t *testing.T) {
			beside(t, "4", with, func(r *release, flags string) string {
				r.skipOn("4.1", "this Helm fails an install that adopts a copy")
				install := setting + "; helm install $REL chart --rollback-on-failure --description '-no downtime'" + flags
				r.useManifests(strings.Replace(readCase(r, "harm/kept-secret"), "image: ok", "image: fail", 1))
				r.expect(1, install, "")
				r.useCase("harm/kept-secret")
				return fmt.Sprint(r.try(install, "").status)
			})
		})
	}
}

// Whatever plain Helm keeps of the objects that were there, hookorder keeps too.
func TestGeneratedReleasesOverExistingObjects(t *testing.T) {
	t.Parallel()
	for seed := range uint64(sample) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onHelm(t, "4", func(r *release) {
				plain := installOverExisting(newRelease(r.TB, r.helmName), seed, "")
				for object, fate := range installOverExisting(r, seed, with) {
					if strings.HasSuffix(plain[object], "survives") {
						equal(r, object, fate, plain[object])
					}
				}
			})
		})
	}
}

// installOverExisting returns the fate of each Secret and account that it made first.
func installOverExisting(r *release, seed uint64, flags string) map[string]string {
	random, generated := rand.New(rand.NewPCG(seed, 1)), generate.New(seed, 2)
	for _, flag := range []string{" --take-ownership", " --replace", " --server-side=false", " --force-conflicts"} {
		if random.IntN(3) == 0 && !strings.Contains(flags, "=false") {
			flags += flag
		}
	}
	// A pull Secret rules a lasting copy of the account out.
	r.useManifests(strings.ReplaceAll(generated.YAML(), "kind: ServiceAccount\n", "kind: ServiceAccount\nimagePullSecrets: [name: pull]\n"))
	r.run("kubectl -n $REL create secret generic pull")
	fates := map[string]string{}
	install := func() { r.try(r.command("install --timeout 8s"+flags), "") }
	for _, o := range generated {
		create := map[string]string{"Secret": "secret generic --from-literal mine=kept ", "ServiceAccount": "serviceaccount "}[o.Kind]
		object := strings.Replace(o.ID(), "rel-", "", 1)
		if create == "" || generated.HasHook(o.ID()) { // what the chart's own hooks delete is the chart's doing
			continue
		}
		if r.run("kubectl -n $REL create " + create + r.own(o.Name)); !strings.Contains(flags, "take-ownership") {
			r.mark(o.ID())
		}
		inner := install
		install = func() { fates[object] = r.survives(object, inner) }
	}
	install()
	return fates
}

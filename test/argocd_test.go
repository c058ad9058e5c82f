package test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/postrender"
	"github.com/hookorder/hookorder/test/cluster"
	"github.com/hookorder/hookorder/test/fixture"
	"github.com/hookorder/hookorder/test/generate"
)

// The namespaces of two Argo CDs, both with hookorder as their helm. Only the second has HOOKORDER_TARGET.
const optIn, always = "argocd", "argocd-always"

// TestArgoCD starts itself again in a network namespace that has only loopback, with a cluster of its own.
func TestArgoCD(t *testing.T) {
	bin := binDir(programs(t, "argocd-")[0])
	const inside = "HOOKORDER_ONLY_LOOPBACK"
	if os.Getenv(inside) == "" {
		if out, err := exec.Command("unshare", "-rn", "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
			cannotRun(t, fmt.Sprintf("no network namespace for Argo CD: %v %s", err, out))
		}
		_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
		cmd := exec.CommandContext(t.Context(), "unshare", "-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
			os.Args[0], "-test.run=^TestArgoCD$/"+subtests, "-test.parallel=8", fmt.Sprint("-test.v=", testing.Verbose()))
		cmd.Env = append(os.Environ(), inside+"=1")
		out, err := cmd.CombinedOutput()
		t.Logf("%s", out)
		must(t, err)
		return
	}
	r := newRelease(t, programs(t, "helm-3.19")[0])
	for _, kind := range []string{"Application", "AppProject"} {
		r.define(strings.Replace(crd("argoproj.io", kind, strings.ToLower(kind)+"s", "Namespaced"), "name: v1", "name: v1alpha1", 1))
	}
	r.defineExternalSecrets()
	path := "PATH=" + strings.TrimSpace(r.run("mkdir first; ln -s "+binary+" first/helm; echo $PWD/first:$PATH"))
	must(t, r.StartArgoCD(bin, optIn, filepath.Join(root, "examples", "argocd"), path))
	must(t, r.StartArgoCD(bin, always, "", path, "HOOKORDER_TARGET=argocd"))

	for name, test := range argoTests() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newApplication(t))
		})
	}
}

func argoTests() map[string]func(*application) {
	tests := map[string]func(*application){
		"test chart": argoTestChart, "database": argoDatabase, "post-delete": argoPostDelete, "waiting workload": argoWaitingWorkload,
		"on and off": argoOnAndOff, "self-heal": argoSelfHeal, "failed Job": argoFailedJob, "upgrades": argoUpgrades,
		"own waves": argoOwnWaves, "sources": argoSources, "plugin": argoPlugin,
		"cures": argoCures, "patched test chart": argoPatched("testchart"), "patched dials": argoPatched("dials"), "waiting chain": argoWaitingChain,
		"hook-sa-recreated": func(a *application) { argoHookAccount(a, "hook-sa-recreated") },
		"twin":              func(a *application) { argoHookAccount(a, "same-name-hook-twin") },
	}
	for input, missing := range map[string]string{
		"sa-shared-with-app": `-ledger" not found`, "envfrom-config": `" not found`, "priorityclass-pull-secret-pvc": "no PriorityClass",
		"upgrade-new-secret-key": `-links" not found`, "reports/argo-runs-pre-upgrade-first": `-bison" not found`,
		"reports/hook-needs-externalsecret": `-otter-db" not found`,
	} {
		tests[filepath.Base(input)] = func(a *application) {
			a.repairsAHang(missing, "", func(a *application) {
				a.useCase(input)
				a.pipe(volume, `sed s/NAME/pv-$REL/ | kubectl apply -f -`)
			})
		}
	}
	for seed := range uint64(sample) {
		tests[fmt.Sprint("verdict ", seed)] = func(a *application) { argoVerdict(a, seed) }
	}
	return tests
}

// volume binds the one claim of a case, which Argo CD waits for.
const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /nowhere}}}`

// repairsAHang checks that a chart hangs on its own, and with the repair syncs twice and is deleted.
func (a *application) repairsAHang(missing, helm string, use func(*application)) {
	plain := newApplication(a.TB)
	use(plain)
	plain.declare(helm)
	plain.hangs(missing)

	use(a)
	a.declare(repaired + ", " + helm)
	a.syncsTwice()
	a.deleteWhole()
}

// syncsTwice checks that the second sync replaces nothing but hooks.
func (a *application) syncsTwice() {
	a.Helper()
	a.sync()
	before := a.ordinaryIdentities()
	a.sync()
	equal(a, "identities after a second sync", a.ordinaryIdentities(), before)
}

func (a *application) ordinaryIdentities() map[string]types.UID {
	ids := map[string]types.UID{}
	for name, object := range a.live() {
		if object.GetAnnotations()["helm.sh/hook"] == "" {
			ids[name] = object.GetUID()
		}
	}
	return ids
}

func argoCures(a *application) {
	for input, rule := range map[string]string{"envfrom-config": "late-dependency", "post-install-wait-deadlock": "wait-deadlock"} {
		a.useManifests(a.follow(readCase(a, input), rule, "argocd"))
		a.declare(unrepaired)
		a.sync()
	}
}

func argoTestChart(a *application) {
	a.repairsAHang(`-shop" not found`, "values: 'databaseURL: inline'", func(*application) {})
	equal(a, "the Job's database", a.Kubelet.Runs(a.name, a.name+"-migrate")[0].Env["DATABASE_URL"], "inline")
}

func argoDatabase(a *application) {
	use := func(a *application) {
		a.useManifests(strings.Replace(readFile(a, "testdata", "database.yaml"), "randAlphaNum 16", `"fixed"`, 1))
	}
	plain := newApplication(a.TB)
	use(plain)
	plain.declare("")
	plain.hangs(`-db" not found`)

	use(a)
	a.declare("parameters: [{name: hookorder.target, value: argocd}, {name: hookorder.fix, value: early-database}]")
	a.syncsTwice()
	equal(a, "the database was ready first", a.ran("db", 1)[0].Time.Before(a.ran("migrate", 2)[0].Time), true)
	a.deleteWhole()
}

func argoPostDelete(a *application) {
	plain := newApplication(a.TB)
	plain.useCase("post-delete-loses-rbac")
	plain.declare("")
	plain.sync()
	plain.startDelete()
	plain.waitsFor(`-willow" not found`)

	// A controller that tries to create its hooks twice may take them for done, and leave
	// them behind: argoproj/argo-cd#29100. Such a deletion says nothing about the repair.
	raced := func(message string) bool { return strings.Contains(message, "already exists, skipping") }
	for range 10 {
		a.useCase("post-delete-loses-rbac")
		a.declare(repaired)
		a.syncsTwice()
		a.startDelete()
		a.await("gone", func(s *applicationState) bool { return s == nil })
		if !slices.ContainsFunc(a.log(), raced) {
			break
		}
		a = newApplication(a.TB)
	}
	a.ran("willow-tidy", 1)
	a.holds()
}

func argoWaitingWorkload(a *application) {
	a.repairsAHang("waits for job/", "", func(a *application) { a.useCase("post-install-wait-deadlock") })
}

// argoWaitingChain has a Job before the one that a workload waits for. The repair and the finding's cure keep their order.
func argoWaitingChain(a *application) {
	manifests := fixture.Expand(`ServiceAccount/rel-a [hook: post-install]
Job/rel-first [hook: post-install, weight: 1] pod: {serviceAccountName: rel-a, ` + finishingPod + `}
Job/rel-second [hook: post-install, weight: 2] pod: {` + finishingPod + `}
Deployment/rel-d spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {initContainers: [{name: i, image: i, args: [wait, job/rel-second]}], containers: [{name: c, image: i}]}}}`)
	for helm, manifests := range map[string]string{repaired: manifests, unrepaired: a.follow(manifests, "wait-deadlock", "argocd")} {
		a := newApplication(a.TB)
		a.useManifests(manifests)
		a.declare(helm)
		a.sync()
		equal(a, "in order with "+helm, a.ran("first", 1)[0].Time.Before(a.ran("second", 1)[0].Time), true)
	}
}

func argoHookAccount(a *application, input string) {
	account := func() (uid types.UID) {
		for name, object := range a.live() {
			if strings.HasPrefix(name, "ServiceAccount/") {
				uid = object.GetUID()
			}
		}
		return uid
	}
	a.useCase(input)
	a.declare(unrepaired)
	a.startSync()
	a.endSync()
	first := account()
	a.startSync()
	a.endSync()
	eventually(a, func() string {
		if second := account(); second != "" && second == first {
			return "the account survives without the repair"
		}
		return ""
	})
	a.declare(repaired)
	a.syncsTwice()
	equal(a, "the account is there", account() != "", true)
	a.deleteWhole()
}

func argoOnAndOff(a *application) {
	a.useCase("reports/account-new-in-upgrade.v1")
	a.declare(unrepaired)
	a.sync()
	a.useManifests(strings.ReplaceAll(readCase(a, "reports/argo-runs-pre-upgrade-first"), "bison", "marten"))
	before := a.ordinaryIdentities()
	for _, helm := range []string{unrepaired, repaired, unrepaired} {
		a.declare(helm)
		a.sync()
		equal(a, "identities with "+helm, a.ordinaryIdentities(), before)
	}
	a.ran("marten-gate", 3)
}

func argoSelfHeal(a *application) {
	a.useCase("sa-shared-with-app")
	a.declareSpec(fmt.Sprintf("source: {%s, path: chart, helm: {%s}}, syncPolicy: {automated: {prune: true, selfHeal: true}}", a.commit(), repaired))
	a.await("synced", func(s *applicationState) bool { return len(s.Status.History) > 0 && s.Operation == nil })
	for range 3 {
		time.Sleep(3 * time.Second)
		a.refresh()
	}
	equal(a, "the status", a.state().Status.Sync.Status, "Synced")
	a.ran("ledger-schema", 1)
}

func argoFailedJob(a *application) {
	a.declare(repaired + ", values: 'image: registry.example/fail:1'")
	a.startSync()
	equal(a, "the sync", a.endSync(), "Failed")
	equal(a, "the Deployment is held back", a.live()["Deployment/shop"] == nil, true)
}

func argoUpgrades(a *application) {
	a.useManifests(withoutNewKey(a) + readCase(a, "reports/account-new-in-upgrade.v1"))
	a.declare(repaired)
	a.sync()
	before := a.ordinaryIdentities()
	a.useManifests(readCase(a, "upgrade-new-secret-key") + readCase(a, "reports/account-new-in-upgrade.v2"))
	a.declare(repaired)
	a.sync()
	equal(a, "the Job's queue", a.ran("harbour-drain", 1)[0].Env["QUEUE_URL"], "queue.example:5672")
	equal(a, "may list Jobs", a.ran("marten-shift", 1)[0].May("list", "jobs"), true)
	a.useManifests(withoutNewKey(a) + readCase(a, "reports/account-new-in-upgrade.v1"))
	a.declare(repaired)
	a.sync()
	equal(a, "identities after going back", a.ordinaryIdentities(), before)
}

func argoOwnWaves(a *application) {
	job := func(name, annotations string) string {
		return fmt.Sprintf("Job/rel-%s [%s] pod: {serviceAccountName: rel-a, restartPolicy: Never, containers: [{name: c, image: i}]}\n", name, annotations)
	}
	a.useManifests(fixture.Expand("ServiceAccount/rel-a\n" +
		job("1", "phase: PreSync, wave: 3") + job("2", `hook: "pre-install,post-install", weight: 8`) + job("3", "phase: Sync, wave: -2") +
		job("4", "wave: 1") + job("5", "hook: post-install, weight: 4") + job("7", "phase: PostSync, wave: 9")))
	a.declare(repaired)
	a.sync()
	runs := slices.Concat(a.ran("1", 1), a.ran("2", 2)[:1], a.ran("3", 1), a.ran("4", 1), a.ran("5", 1), a.ran("2", 2)[1:], a.ran("7", 1))
	equal(a, "in order", slices.IsSortedFunc(runs, func(x, y cluster.Run) int { return x.Time.Compare(y.Time) }), true)
}

// A chart from a repository with values from Git, and a dependency on it.
func argoSources(a *application) {
	host := a.serveChart()
	a.argo = always
	a.write("values.yaml", "databaseURL: from-git\n")
	a.declareSpec(fmt.Sprintf(`sources: [{%s, ref: values}, {repoURL: 'http://%s', chart: testchart, targetRevision: 0.1.0,
		helm: {releaseName: %s-named, valueFiles: [$values/values.yaml], parameters: [{name: deployer.enabled, value: "false"}]}}]`, a.commit(), host, a.name))
	a.sync()
	equal(a, "the Job's database", a.ran("named-migrate", 2)[0].Env["DATABASE_URL"], "from-git")
	a.ran("named-deployer-1", 0)

	parent := newApplication(a.TB)
	parent.useDependency(host)
	parent.declare(repaired)
	parent.sync()
	parent.ran("migrate", 2)
	contains(a, fmt.Sprint(parent.live()["ConfigMap/saw"].Object["data"]), "parameter:false")
}

func (a *application) useDependency(host string) {
	a.useManifests(`{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-saw},
  data: {parameter: "{{ hasKey .Values "hookorder" }}", cluster: "{{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Application" }}"}}`)
	a.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0, dependencies: [{name: testchart, version: 0.1.0, repository: 'http://"+host+"'}]}\n")
}

func argoPlugin(a *application) {
	a.useDependency(a.serveChart())
	a.write("chart/prod values.yaml", "testchart: {deployer: {enabled: false}}\n")
	a.declareSpec(fmt.Sprintf(`source: {%s, path: chart, plugin: {name: helm-hookorder, parameters: [{name: release-name, string: %s-named},
		{name: values-files, array: [prod values.yaml]}, {name: values, string: 'testchart: {databaseURL: $(inline)}'}]}}`, a.commit(), a.name))
	a.sync()
	equal(a, "the Job's database", a.ran("named-migrate", 2)[0].Env["DATABASE_URL"], "$(inline)")
	a.ran("named-deployer-1", 0)
	contains(a, fmt.Sprint(a.live()["ConfigMap/saw"].Object["data"]), "cluster:34 true")
}

// argoVerdict holds `check --target argocd` against the controller, for a generated release with waves.
func argoVerdict(a *application, seed uint64) {
	a.useManifests(generate.New(seed, 2).WithWaves(seed).YAML())
	findings := a.findings(a.helm("template"), "--target argocd -n $REL")
	a.declare(unrepaired)
	a.startSync()
	if !slices.ContainsFunc(findings, func(f postrender.Finding) bool { return strings.Contains(f.Message, "the sync hangs") }) {
		equal(a, "the sync", a.endSync(), "Succeeded")
		return
	}
	a.Log("hangs")
	a.await("waiting", func(s *applicationState) bool {
		return strings.Contains(s.Status.OperationState.Message, "waiting for")
	})
	a.waitsFor(`" not found`)
	time.Sleep(10 * time.Second)
	equal(a, "the sync", a.state().Status.OperationState.Phase, "Running")
}

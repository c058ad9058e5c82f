package test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/test/cluster"
)

// apply runs the release's chart through the marketplace target and hookorder apply.
func (r *release) apply(status int, values, flags string) outcome {
	r.Helper()
	return r.expect(status, r.command("template"+values)+" | hookorder --target marketplace -n $REL | hookorder apply "+flags+" -- -n $REL", "")
}

// finishedBefore checks that a Job had run by the time an object was created.
func (r *release) finishedBefore(job, object string) {
	r.Helper()
	writes := r.creations()
	i := slices.IndexFunc(writes, func(w cluster.Write) bool { return w.Name == object })
	if i < 0 || !r.ran(job, 1)[0].Time.Before(writes[i].Time) {
		r.Errorf("Job/%s did not run before %s was created", job, object)
	}
}

func TestApplyWaitsForEachStage(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		const values = earlyMigration + ",faults.weightTie=true,faults.lateCleanup=true"
		o := r.apply(0, values, "")
		contains(r, o.stderr, r.own("waiting for Job/rel-migrate"), r.own("Job/rel-migrate succeeded"), r.own("left out Job/rel-cleanup"))
		r.finishedBefore("bootstrap", "Job/migrate")
		r.finishedBefore("migrate", "Deployment/shop")
		lasting := slices.Concat(shop, []string{"ClusterRole/deployer", "ClusterRoleBinding/deployer", "Job/deployer-1", "ServiceAccount/deployer"})
		r.holds(lasting...)

		before := r.identities()
		r.apply(0, values+",image=registry.example/shop:2", "")
		r.ran("migrate", 2)
		r.ran("deployer-1", 2)
		r.ran("cleanup", 0)
		r.holds(lasting...)
		equal(r, "identities after a rerun", r.identities(), before)
	})
}

func TestApplyStopsAtAJobThatDoesNotSucceed(t *testing.T) {
	t.Parallel()
	for image, c := range map[string]struct{ flags, message string }{
		"fail": {"", "Job/rel-anvil-bootstrap failed: BackoffLimitExceeded"},
		"hang": {"--timeout 3s", "timed out after 3s waiting for Job/rel-anvil-bootstrap"},
	} {
		t.Run(image, func(t *testing.T) {
			onHelm(t, "3.19", func(r *release) {
				good := strings.Replace(readCase(r, "weight-tie"), "spec:\n  template:", "spec:\n  backoffLimit: 0\n  template:", 1) + manyAccounts(1)
				r.useManifests(strings.Replace(good, "example/tools", "example/"+image, 1))
				contains(r, r.apply(1, "", c.flags).stderr, r.own(c.message))
				r.holds("Job/anvil-bootstrap") // without its rights, and with no Deployment

				r.useManifests(good)
				r.apply(0, "", "")
				r.holds("Role/0", "RoleBinding/0", "ServiceAccount/0", "Deployment/app")
			})
		})
	}
}

func TestApplyNamesWhatAJobWaitsFor(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.useManifests(strings.Replace(readCase(r, "sa-shared-with-app"), "name: rel-ledger\n", "name: rel-other\n", 1))
		contains(r, r.apply(1, "", "--timeout 12s").stderr, "still waiting after 10s", "timed out", r.own(`serviceaccount "rel-ledger" not found`))
	})
}

func TestApplyDryRunWritesNothing(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		contains(r, r.run(r.command("template"+earlyMigration)+" | hookorder --target marketplace | hookorder apply -- -n $REL --dry-run=server"), "deployment.apps/")
		r.holds()
	})
}

// withShims lays the shims out as deployer/Dockerfile does.
func (r *release) withShims() {
	r.run("mkdir -p opt/hookorder && cp -R " + filepath.Join(root, "deployer", "bin") + " opt/hookorder/ && cp " + binary + " opt/hookorder/bin/")
	path := strings.TrimPrefix(strings.TrimSpace(r.run("echo $PATH")), filepath.Dir(binary))
	r.env = append(r.env, "PATH="+r.home+"/opt/hookorder/bin"+path, "NAME="+r.name, "NAMESPACE="+r.name)
}

// deploy does what the Marketplace deployer does to a chart: it renders, refuses
// hooks, drops comments and test hooks, and applies one file.
const deploy = `
helm template "$NAME" chart --namespace="$NAMESPACE" > rendered.yaml
if grep 'helm.sh/hook"*:' rendered.yaml | grep -v ': test$'; then echo "refusing a hook" >&2; exit 3; fi
grep -v '^ *#' rendered.yaml > resources.yaml
kubectl apply --namespace="$NAMESPACE" --filename="resources.yaml"
`

func TestShims(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useManifests(readCase(r, "marketplace-refuses-hooks") + manyAccounts(1))
		r.env = append(r.env, "NAME="+r.name, "NAMESPACE="+r.name)
		r.expect(3, deploy, "")

		r.withShims()
		r.run(deploy)
		inOrder(r, r.created(), "Role/bazaar", "RoleBinding/bazaar", "ServiceAccount/bazaar", "Job/", "Deployment/")
		r.finishedBefore("bazaar-deployer", "Deployment/app")
		contains(r, r.expect(0, "kubectl -n $REL apply -f - < resources.yaml", "").stderr, "replacing Job/")
		r.ran("bazaar-deployer", 2)
	})
}

func TestShimsPassOtherCallsThrough(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.write("plain.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}}\n")
		calls := []string{
			"helm version", "helm show values charts/testchart", "helm template --help", "helm template no/chart/here", "helm status template", "helm",
			"kubectl version --client", "kubectl -n $REL get configmap apply", "kubectl apply -f missing.yaml", "kubectl apply", "kubectl apply --help",
			"kubectl apply --dry-run=client -f plain.yaml", "kubectl apply --dry-run=client -f - < plain.yaml", "kubectl 'two words' ''",
		}
		var want []outcome
		for _, call := range calls {
			want = append(want, r.try(call, ""))
		}
		r.withShims()
		for i, call := range calls {
			if got := r.try(call, ""); got != want[i] {
				r.Errorf("%s: got %v, want %v", call, got, want[i])
			}
		}
	})
}

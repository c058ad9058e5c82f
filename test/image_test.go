package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rbac "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/test/cluster"
)

// needs skips a test unless some programs of the machine's are on PATH.
func needs(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			cannotRun(t, name+" is not on PATH")
		}
	}
}

// buildDeployer builds deployer/Dockerfile, and gives the node the result as localhost/deployer:1.
func (r *release) buildDeployer() {
	needs(r, "buildah")
	node, work := filepath.Dir(binDir(programs(r, "node-")[0])), r.TempDir()
	busybox, _ := filepath.Glob(node + "/root/*/bin/busybox")
	inRepository(r, "TMPDIR="+work, "bash", filepath.Join(root, "test/testdata/deployer/build.sh"), root, work,
		append(busybox, node+"/root/bin/busybox")[0], binDir(r.helmName)+"/helm", binDir(programs(r, "cluster-")[0])+"/kubectl")
	archive, err := os.Open(work + "/deployer.tar")
	must(r, err)
	defer archive.Close()
	must(r, cluster.Import(node, archive))
}

// grantDeployer gives an account what Marketplace does: its namespace, and the rules that schema.yaml asks for.
func (r *release) grantDeployer() {
	var schema struct {
		Marketplace struct {
			DeployerServiceAccount struct {
				Roles []struct{ Rules []rbac.PolicyRule }
			}
		} `json:"x-google-marketplace"`
	}
	must(r, yaml.Unmarshal([]byte(readFile(r, root, "deployer", "schema.yaml")), &schema))
	rules, err := json.Marshal(schema.Marketplace.DeployerServiceAccount.Roles[0].Rules)
	must(r, err)
	r.pipe(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s-installer}, rules: %s}", r.name, rules),
		`(echo ---; cat) | kubectl create -f -
		kubectl -n $REL create serviceaccount installer
		kubectl -n $REL create rolebinding installer --clusterrole cluster-admin --serviceaccount $REL:installer
		kubectl create clusterrolebinding $REL-installer --clusterrole $REL-installer --serviceaccount $REL:installer`)
}

// runDeployer runs the image as Marketplace's Job, and returns how that ended, and its log.
func (r *release) runDeployer(migrationStatus int) (condition, log string) {
	values := fmt.Sprintf("{image: %q, faults: {earlyMigration: true}, migration: {exitStatus: %d}}", cluster.Image, migrationStatus)
	r.write("job.yaml", fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %[1]s-deployer, labels: {marketplace.cloud.google.com/deployer: Main}}
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: installer
      restartPolicy: Never
      containers:
        - name: deployer
          image: localhost/deployer:1
          env: [{name: NAME, value: %[1]s}, {name: NAMESPACE, value: %[1]s}, {name: VALUES, value: %[2]q}]
`, r.name, values))
	condition = r.run(`kubectl -n $REL delete --ignore-not-found --cascade=foreground -f job.yaml >&2; kubectl -n $REL create -f job.yaml >&2
		until kubectl -n $REL get job $REL-deployer -o jsonpath='{.status.conditions[*].type}' | grep -ow 'Complete\|Failed'; do sleep 1; done`)
	return condition, r.run("kubectl -n $REL logs job/$REL-deployer")
}

func theDeployerImage(r *release) {
	if !r.is("4.2") {
		r.Skip("one image is enough; TestShims runs its shims with each Helm")
	}
	r.buildDeployer()
	r.define(strings.NewReplacer(
		"name: v1", "name: v1beta1",
		"metadata:\n", "metadata:\n  annotations: {api-approved.kubernetes.io: unapproved}\n", // any group below k8s.io needs that
	).Replace(crd("app.k8s.io", "Application", "applications", "Namespaced")))
	r.grantDeployer()

	condition, log := r.runDeployer(3)
	equal(r, "with a migration that fails", condition, "Failed\n")
	contains(r, log, r.own("Job/rel-migrate failed"), "exited with status 3", "| migrating the database")
	equal(r, "an application after that", r.has("deployment/$REL-shop"), false)
	contains(r, r.run("kubectl -n $REL logs job/$REL-migrate"), "migrating the database")

	for _, run := range []string{"the retry", "a rerun"} {
		condition, log = r.runDeployer(0)
		equal(r, run+"\n"+log, condition, "Complete\n")
		contains(r, log, r.own("Job/rel-migrate succeeded"), r.own("Job/rel-deployer-1 succeeded"), "replacing Job/")
		r.run("kubectl -n $REL rollout status deployment/$REL-shop; kubectl -n $REL get application $REL")
	}

	fresh := newRelease(r.TB, r.helmName)
	fresh.grantDeployer()
	condition, log = fresh.runDeployer(0)
	equal(r, "a first install\n"+log, condition, "Complete\n")
	contains(r, fresh.run("kubectl -n $REL logs job/$REL-deployer-1"), "has let the deployer in")
}

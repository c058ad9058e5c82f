package test

import (
	"fmt"

	"github.com/hookorder/hookorder/test/cluster"
)

// storyTests run real programs in containers, and fail with plain Helm.
func storyTests() map[string]func(*release) {
	return map[string]func(*release){
		"the README": theREADME, "the chart's deployer": theChartsDeployer, "the deployer image": theDeployerImage,
		"a deployer calls the API": deployerCallsTheAPI, "a migration logs in": migrationLogsIn, "a patched chart's password": patchedPassword,
	}
}

// useLocalImage has the test chart run the node's BusyBox.
func (r *release) useLocalImage() {
	r.run("sed -i 's,^image: .*,image: " + cluster.Image + ",' charts/testchart/values.yaml")
}

// theREADME runs the README's commands for this Helm, with real containers.
func theREADME(r *release) {
	scripts := blocks(readFile(r, root, "README.md"), "sh")
	switch r.useLocalImage(); {
	case r.is("4.2"):
		r.run("hookorder plugin uninstall")
		contains(r, r.run(scripts[0]), "hookorder/copy: lasting", `helm.sh/hook-weight: "-10"`)
		r.run("kubectl -n shop-helm4 rollout status deployment/shop-shop; kubectl -n shop-helm4 wait --for condition=Complete job/shop-deployer-1")
	case r.is("3.19"):
		r.run(scripts[1])
		r.run("kubectl -n shop-helm3 rollout status deployment/shop-shop; kubectl -n shop-helm3 wait --for condition=Complete job/shop-deployer-1")
		r.tellsTheTranscript()
		r.run("kubectl -n shop rollout status deployment/shop-shop; kubectl -n shop wait --for condition=Complete job/shop-deployer-2")
	default:
		r.Skip("the README's namespaces have fixed names")
	}
}

// The deployer asks the API server with its own token, so it shows whether its rights came first.
func theChartsDeployer(r *release) {
	r.useLocalImage()
	const log = "kubectl -n $REL logs job/$REL-deployer-1"
	r.prefix = ""
	r.helmFails("install --set faults.lateRights=true")
	contains(r, r.run(log), "403 Forbidden")
	r.helm("uninstall")
	r.early()
	r.onEachRoute(func(r *release, flags string) {
		r.useLocalImage()
		r.helm("install --set faults.lateRights=true --wait" + flags)
		contains(r, r.run(log), "has let the deployer in")
	})
}

// The account is a hook, and its binding is not. So the Job starts, and has no rights.
func deployerCallsTheAPI(r *release) {
	pod, container := machine()
	r.useManifests(`apiVersion: v1
kind: ServiceAccount
metadata: {name: rel-deployer, annotations: {` + earlyHook + `, helm.sh/hook-weight: "-1"} }
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: rel-deployer}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rel-deployer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rel-deployer}
subjects: [{kind: ServiceAccount, name: rel-deployer, namespace: demo}]
` + workload("Job", "deployer", earlyHook, pod+"serviceAccountName: rel-deployer,", container, binDir(programs(r, "cluster-")[0])+"/kubectl create configmap rel-made"))
	r.prefix = ""
	r.helmFails("install")
	contains(r, r.why(1, ""), `cannot create resource "configmaps"`, "check finds late-dependency")
	r.helm("uninstall")
	r.early()
	r.helm("install")
	r.get("configmap/rel-made", ".kind")
}

func migrationLogsIn(r *release) {
	pod, container := machine()
	bin := binDir(programs(r, "node-")[0])
	pod += "securityContext: {runAsUser: 1000},"
	container += "env: [{name: PGHOST, value: rel-db}, {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: rel-db, key: password} } }],"
	r.useManifests(`{apiVersion: v1, kind: Secret, metadata: {name: rel-db}, stringData: {password: "{{ randAlphaNum 16 }}"} }
---
{apiVersion: v1, kind: Service, metadata: {name: rel-db}, spec: {selector: {app: db}, ports: [port: 5432]} }
` + workload("StatefulSet", "db", "", pod, container+"readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}", fmt.Sprintf(
		`echo $PGPASSWORD >/tmp/password; %s/initdb -N -D /tmp/data --pwfile /tmp/password -A scram-sha-256 && echo host all all all scram-sha-256 >/tmp/data/pg_hba.conf && exec %[1]s/postgres -D /tmp/data -h '*' -k /tmp`, bin)) +
		// kube-proxy learns of a ready pod a moment after hookorder.
		workload("Job", "migrate", earlyHook, pod, container, fmt.Sprintf(
			`for try in 1 2 3 4 5; do %s/pg_isready && break; sleep 1; done; %[1]s/psql postgres -c 'create table orders (id int)'`, bin)))
	contains(r, r.helmFails("install"), "could not translate host name", "check finds late-service", "--fix early-database")
	r.helm("uninstall")
	r.early("--fix early-database")
	r.helm("install --wait")
	contains(r, r.run("kubectl -n $REL logs job/$REL-migrate"), "CREATE TABLE")
}

func patchedPassword(r *release) {
	const reads = "envFrom: [secretRef: {name: rel-db}]"
	r.prefix = ""
	r.useManifests(workload("Job", "migrate", earlyHook, "", reads, "echo $password") + workload("Deployment", "web", "", "", reads, "echo $password; sleep inf"))
	r.write("chart/templates/secret.yaml", r.own(`{apiVersion: v1, kind: Secret, metadata: {name: rel-db}, stringData: {password: "p{{ randAlphaNum 16 }}"} }`))
	r.run("hookorder patch chart --write")
	r.helm("install --wait")
	password := r.run("kubectl -n $REL logs job/$REL-migrate")
	equal(r, "the application's password", r.run("kubectl -n $REL logs deployment/$REL-web"), password)
	equal(r, "its length", len(password), 18)
}

package test

import (
	"fmt"
	"strings"
)

// obstacleTests are failures whose cause is in Helm's error or its records, and in no pod.
func obstacleTests() map[string]func(*release) {
	return map[string]func(*release){
		"obstacle: an uninstall is cut short": uninstallIsCutShort, "obstacle: a delete is refused": deleteIsRefused,
		"obstacle: a failed change stays": failedChangeStays, "obstacle: the name is in use": nameIsInUse,
		"obstacle: the chart holds its namespace": chartHoldsItsNamespace, "obstacle: a bare pod fails": barePodFails,
		"obstacle: an API is removed": apiIsRemoved, "obstacle: a run is at work": runIsAtWork,
	}
}

const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-settings} }\n"

func uninstallIsCutShort(r *release) {
	r.useManifests(settings + workload("Job", "drain", "helm.sh/hook: pre-delete", "", "", idle))
	r.helm("install")
	uid := r.get("configmap/rel-settings", ".metadata.uid")
	contains(r, r.helmFails("uninstall --timeout 3s"), "stays uninstalling", "--no-hooks")
	said := r.helmFails("upgrade --install")
	contains(r, said, "an uninstall was cut short", r.own("Still there: ConfigMap/rel-settings"))
	r.bothSay(said, "That deletes nothing")
	r.run(r.printed(said, "hookorder unlock"))
	r.helm("upgrade --install")
	equal(r, "the ConfigMap", r.get("configmap/rel-settings", ".metadata.uid"), uid)
}

func deleteIsRefused(r *release) {
	r.skipOn("3.9", "this Helm names the refusal itself, and removes its record all the same")
	r.useManifests(settings)
	r.helm("install")
	r.pipe(r.own(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rel-guard}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps], resourceNames: [rel-settings]}]}
  validations: [{expression: "false", message: ask the auditors first}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: rel-guard}, spec: {policyName: rel-guard, validationActions: [Deny]} }
`), "kubectl create -f -")
	const tryDelete = "kubectl -n $REL delete configmap $REL-settings --dry-run=server"
	r.run("while " + tryDelete + "; do sleep 0.5; done")
	r.isRefused("uninstall", "ConfigMap/rel-settings", "cannot be deleted", "ask the auditors first")
	r.early("--preflight=off")
	said := r.helmFails("uninstall")
	r.early()
	r.Log(said)
	contains(r, said, r.own("ConfigMap/rel-settings cannot be deleted"), "ask the auditors first", "uninstall again")
	lacks(r, said, "--no-hooks")
	r.bothSay(r.helmFails("upgrade --install"), "Still there: ConfigMap/rel-settings", "uninstall again")
	r.run("kubectl delete validatingadmissionpolicybinding $REL-guard; until " + tryDelete + "; do sleep 0.5; done")
	r.run(r.printed(said, "hookorder helm uninstall"))
	r.holds()
}

func failedChangeStays(r *release) {
	app := func(variables string) string {
		return workload("Deployment", "app", "", "", "env: ["+variables+"]", idle)
	}
	smoke := workload("Job", "smoke", "helm.sh/hook: post-upgrade", "", "", "false")
	r.useManifests(app("{name: MODE, value: a}"))
	r.helm("install")
	for _, variables := range []string{"{name: MODE, value: b}, {name: RISKY, value: x}", "{name: MODE, value: c}"} {
		r.useManifests(app(variables) + smoke)
		r.helmFails("upgrade")
	}
	said := r.expect(0, r.command("rollback 1"), "").stderr
	if !strings.Contains(r.get("deployment/rel-app", ".spec"), "RISKY") { // as after a server-side apply
		lacks(r, said, "left over")
		return
	}
	r.bothSay(said, "left over from revision 2", "containers[main].env[RISKY]", "!MODE")
	r.edit(said, "/name: RISKY/,+1d")
	r.whySays("at revision 4", "!left over")
}

func nameIsInUse(r *release) {
	r.useManifests(settings)
	r.helm("install")
	contains(r, r.helmFails("install"), "revision 1 is deployed", "write `upgrade --install`")
	r.helm("upgrade --install")
	r.helm("uninstall --keep-history")
	contains(r, r.helmFails("install"), "revision 2 is uninstalled", "with --replace")
	r.helm("install --replace")
}

func chartHoldsItsNamespace(r *release) {
	install := func(namespace, flags string) outcome {
		return r.try("hookorder helm install $REL chart -n $REL-"+namespace+" "+flags, "")
	}
	const namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {{ .Release.Namespace }}\n"
	r.useManifests(settings + namespace)
	contains(r, install("a", "").stderr, "an object of its chart", "Take it out of the chart, and pass --create-namespace")
	if collision := install("b", "--create-namespace"); collision.status != 0 { // Helm 4 applies it over its own
		r.Log(collision.stderr)
		r.run(r.printed(collision.stderr, "kubectl label") + "; " + r.printed(collision.stderr, "kubectl annotate"))
		equal(r, "the retry", install("b", "--create-namespace --replace").status, 0)
	}
	r.useManifests(settings)
	contains(r, install("a", "").stderr, "Run the same command with --create-namespace")
	equal(r, "the install without it", install("a", "--create-namespace").status, 0)
}

func barePodFails(r *release) {
	r.useManifests(settings + barePod("post-install", "echo {{ .Values.status }} shards; exit {{ .Values.status }}"))
	r.bothSay(r.helmFails("upgrade --install --set status=4"), "exited with status 4", "| 4 shards", "`hookorder helm install --replace", "skips the install hooks Pod/rel-bare")
	r.helm("install --replace --set status=0")
	equal(r, "the hook's log", r.run("kubectl -n $REL logs $REL-bare"), "0 shards\n")
	r.why(0, "--fail-on warning")
}

func apiIsRemoved(r *release) {
	const version = "{name: %s, served: %t, storage: %t, schema: {openAPIV3Schema: {type: object} } }"
	serveOld := func(served bool) {
		r.pipe(fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: locks.%[1]s.example}
spec: {group: %[1]s.example, scope: Namespaced, names: {plural: locks, kind: Lock}, versions: [`+fmt.Sprintf(version+", "+version, "v1", true, true, "v1beta1", served, false)+"]}", r.name),
			fmt.Sprintf("kubectl apply -f -; until [ $(kubectl get --raw /apis/$REL.example/v1beta1 >/dev/null && echo true || echo false) = %t ]; do sleep 0.5; done; rm -rf cache", served))
	}
	r.env = append(r.env, "KUBECACHEDIR="+r.home+"/cache")
	r.useManifests("apiVersion: {{ .Release.Name }}.example/{{ .Values.version }}\nkind: Lock\nmetadata: {name: rel-door}\n")
	serveOld(true)
	r.helm("install --set version=v1beta1")
	serveOld(false)
	r.isRefused("upgrade --set version=v1", "[removed-api]", "in Helm's record of revision 1", "for one deploy")
	r.early("--preflight=off")
	r.bothSay(r.helmFails("upgrade --set version=v1"), "Lock/rel-door is in Helm's record under an API", "revision 1 has it as", "helm-mapkubeapis", "for one upgrade")
	r.early()
	serveOld(true)
	r.helm("upgrade --set version=v1")
	serveOld(false)
	r.helm("upgrade --set version=v1")

	// The other way on is to rewrite the record.
	uid := r.get("locks.$REL.example/rel-door", ".metadata.uid")
	serveOld(true)
	r.helm("upgrade --set version=v1beta1")
	serveOld(false)
	r.isRefused("upgrade --set version=v1", "helm-mapkubeapis and a --mapfile")
	r.write("map.yaml", fmt.Sprintf(`mappings:
  - deprecatedAPI: "apiVersion: %[1]s.example/v1beta1\nkind: Lock\n"
    newAPI: "apiVersion: %[1]s.example/v1\nkind: Lock\n"
    removedInVersion: v1.0
`, r.name))
	r.run(binDir(programs(r, "mapkubeapis-")[0]) + "/mapkubeapis $REL --namespace $REL --mapfile map.yaml")
	r.helm("upgrade --set version=v1")
	equal(r, "the Lock", r.get("locks.$REL.example/rel-door", ".metadata.uid"), uid)
}

func runIsAtWork(r *release) {
	r.useManifests(workload("Job", "migrate", earlyHook, "", "", "echo migrating; "+idle))
	_, interrupt := r.start("install")
	defer interrupt()
	r.whySays("is still running", "| migrating", "A run of hookorder is at work on it", "!unlock")
}

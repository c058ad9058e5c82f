package test

import (
	"fmt"
	"strings"
)

// patienceTests are --fail-fast, and the recoveries that need containers.
func patienceTests() map[string]func(*release) {
	return map[string]func(*release){
		"fail-fast at a hook": failFastAtAHook, "fail-fast at a workload": failFastAtAWorkload, "fail-fast lets an upgrade cure": failFastLetsAnUpgradeCure,
		"slow-but-healthy": staysPatient("slow-but-healthy"), "app-crashes-until-database": staysPatient("app-crashes-until-database"),
		"post-install-wait-deadlock": jobAfterTheWait, "init-waits-for-schema": schemaAfterTheWait, "hook-outlasts-timeout": migrationOutlastsHelm,
		"the line for CI": cancelledInCI, "the helmfile for CI": cancelledUnderHelmfile,
	}
}

func failFastAtAHook(r *release) {
	r.useCaseOnNode("failures/hook-image-missing")
	r.write("config.yaml", "fail-fast: 5s")
	r.early("--config config.yaml")
	contains(r, r.helmFails("install"), "giving up", "cannot be pulled")
	equal(r, "revisions", r.statuses(), "failed")
	r.helm("uninstall")
	contains(r, r.helmFails("install --atomic"), "giving up", "cannot be pulled", "has been uninstalled")
	equal(r, "revisions", r.statuses(), "")
}

// The control is Helm's own timeout.
func failFastAtAWorkload(r *release) {
	const after = "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-new} }\n"
	state := func(r *release, prefix, flags string) string {
		r.prefix = prefix
		r.useManifests(workload("Deployment", "web", "", "", "", "sleep inf"))
		r.helm("install --wait")
		r.useManifests(workload("Deployment", "web", "", "", "readinessProbe: {exec: {command: ['false']} }", "echo broken; exit 2") + after)
		r.helmFails("upgrade --cleanup-on-fail" + flags)
		return r.statuses() + r.get("deployment/rel-web", ".spec.template.spec.containers[0].command") + r.run("kubectl -n $REL get configmaps -o name")
	}
	for _, flag := range []string{" --atomic", " --wait"} {
		ours, plain := newRelease(r.TB, r.helmName), newRelease(r.TB, r.helmName)
		equal(r, flag, state(ours, "hookorder --fail-fast=3s ", flag), state(plain, "", flag+" --timeout 20s"))
	}
}

func failFastLetsAnUpgradeCure(r *release) {
	const probe = "readinessProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 1}"
	r.useManifests(workload("Deployment", "web", "", "", probe, "exit 1"))
	r.helm("install")
	r.useManifests(workload("Deployment", "web", "", "", probe, "sleep 15; touch /tmp/up; sleep inf") + workload("Job", "migrate", earlyHook, "", "", "sleep 15"))
	r.early("--fail-fast=2s")
	lacks(r, r.expect(0, r.command("upgrade --atomic"), "").stderr, "exited")
}

func staysPatient(name string) func(*release) {
	return func(r *release) {
		r.useCaseOnNode("failures/" + name)
		r.early("--fail-fast=2s")
		r.helm("install --wait")
	}
}

// livesThroughADeadlock takes a release whose workload waits for a hook through its life.
func (r *release) livesThroughADeadlock(job string) {
	r.prefix = ""
	r.helmFails("install --wait --timeout 10s")
	r.run("! kubectl -n $REL get job " + r.own(job))
	r.helm("uninstall")
	r.early()
	_, all := r.says("install --wait", "Job/"+job+" (post-install hook) has not been started")
	contains(r, all[strings.LastIndex(all, "Error: "):], "--fix wait-deadlock")
	r.helm("uninstall")
	r.early("--fix wait-deadlock")
	contains(r, r.helm("install --atomic --wait-for-jobs"), "STATUS: deployed")
	r.why(0, "")
	r.helm("upgrade --wait")
	r.helm("rollback --wait")
	equal(r, "revisions", r.statuses(), "superseded superseded deployed")
}

func jobAfterTheWait(r *release) {
	pod, container := machine()
	kubectl := binDir(programs(r, "cluster-")[0]) + "/kubectl"
	r.useCaseOnNode("post-install-wait-deadlock",
		"command: [kubectl, wait, --for=condition=complete, job/rel-canvas-tables]",
		"command: [sh, -c, 'until "+kubectl+" wait --for=condition=complete job/rel-canvas-tables; do sleep 2; done']\n          "+strings.TrimSuffix(container, ","),
		"      initContainers:", "      terminationGracePeriodSeconds: 0\n      "+strings.TrimSuffix(pod, ",")+"\n      initContainers:",
		"- name: tables\n", "- name: tables\n          command: ['true']\n")
	r.livesThroughADeadlock("rel-canvas-tables")
	equal(r, "runs of the Job", strings.Count(fmt.Sprint(r.creations()), "Job/canvas-tables"), 2)

	r.run("sed -i 's/- name: web/&\\n          command: [\"false\"]\\n          readinessProbe: {exec: {command: [\"false\"]} }/' chart/templates/all.yaml")
	contains(r, r.helmFails("upgrade --atomic --timeout 25s"), "rolling back to revision 3")
	equal(r, "revisions", r.statuses(), "superseded superseded superseded failed deployed")
}

func schemaAfterTheWait(r *release) {
	r.useCaseOnNode("reports/init-waits-for-schema",
		"storectl -h rel-tern-store describe tern", "wget -qO- rel-tern-store:9042/tern",
		"          image: registry.invalid/tern-store:1\n---", "          image: registry.invalid/tern-store:1\n"+
			"          command: [sh, -c, 'httpd -p 9042 -h /tmp; nc -l -p 9043 >/dev/null; touch /tmp/tern; sleep inf']\n---",
		"ports: [{port: 9042}]", "ports: [{name: a, port: 9042}, {name: b, port: 9043}]",
		"      serviceAccountName: rel-tern\n", "      serviceAccountName: rel-tern\n      terminationGracePeriodSeconds: 0\n",
		"[tern-tool, --host=rel-tern-store, create-schema]", "[sh, -c, 'until wget -qO- rel-tern-store:9042/tern; do echo | timeout 1 nc rel-tern-store 9043; sleep 1; done']")
	r.livesThroughADeadlock("rel-tern-schema-setup")
}

func migrationOutlastsHelm(r *release) {
	const gate = "volumes: [{name: gate, hostPath: {path: /run/rel-gate, type: DirectoryOrCreate} }],"
	r.useManifests(workload("Job", "migrate", "helm.sh/hook: pre-upgrade", gate, "volumeMounts: [{name: gate, mountPath: /gate}]",
		"echo start >>/gate/log; echo migrating; until test -e /gate/open; do sleep 0.2; done; echo end >>/gate/log"))
	r.helm("install")
	_, all := r.says("upgrade", "| migrating")
	contains(r, all, "is still running, though Helm has stopped waiting", "--fix stuck-hook")
	if !r.is("3.9") { // which has no --dry-run=server
		contains(r, r.expect(0, r.command("upgrade --dry-run=server"), "").stderr, "Helm is about to delete it")
	}
	r.early("--fix stuck-hook")
	contains(r, r.helmFails("upgrade --timeout 3s"), "is still running after 3s")
	r.run(r.command("upgrade") + " 2>log &\nuntil grep -q 'waiting for Job' log; do sleep 0.2; done; touch /run/$REL-gate/open; wait $!")
	equal(r, "the migrations", r.run("cat /run/$REL-gate/log"), "start\nend\nstart\nend\n")
}

// survivesBeingCancelled kills a command during its migration, as a CI system does, and runs it again.
func (r *release) survivesBeingCancelled(command string) {
	r.useManifests("{apiVersion: v1, kind: ServiceAccount, metadata: {name: rel-a} }\n" + workload("Deployment", "web", "", "", "", "sleep inf") +
		workload("Job", "migrate", earlyHook+", helm.sh/hook-delete-policy: hook-succeeded", "serviceAccountName: rel-a,", "", "sleep 4"))
	r.run("set -m; " + command + " &\n" + r.own(untilThereIs("job/rel-migrate")) + "\nkill -KILL -- -$!; ! wait $!")
	equal(r, "revisions", r.statuses(), "pending-install")
	r.run(command)
	r.why(0, "")
}

func cancelledInCI(r *release) {
	line := blocks(readFile(r, root, "docs", "helm.md"), "bash")[0]
	r.survivesBeingCancelled(strings.NewReplacer("shop", "$REL", "\\\n", "", "\n", "").Replace(line))
}

func cancelledUnderHelmfile(r *release) {
	r.run("mkdir links; ln -s " + binary + " links/hookorder-helm")
	r.write("examples/helmfile/hookorder.yaml", readFile(r, root, "examples", "helmfile", "hookorder.yaml"))
	helmfile := r.useHelmfile("stand-in.yaml")
	r.run("sed -i s,charts/testchart,chart, examples/helmfile/helmfile.yaml")
	r.survivesBeingCancelled("PATH=$PWD/links:$PATH HOOKORDER_CONFIG=$PWD/examples/helmfile/hookorder.yaml " + helmfile + "sync")
}

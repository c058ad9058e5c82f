package test

import (
	"encoding/json"
	"fmt"
	"strings"
)

// failureTests are deploys that fail on the real node.
func failureTests() map[string]func(*release) {
	return map[string]func(*release){
		"hook-crashes-and-is-deleted": hookIsDeleted, "hook-prints-a-password": passwordsAreMasked, "app-crashes": appIsRolledBack,
		"pre-delete-without-nodes": uninstallHangs, "too few rights": explainerIsBlind, "a terminal": progressOnATerminal, "OpenTofu": whyUnderOpenTofu,
		"slow-migration": applyOutlastsAnOutage,
	}
}

// stuckDeployTests are installs that hang until they are interrupted.
func stuckDeployTests() map[string]func(*release) {
	tests := map[string]func(*release){}
	const app, nothing = "sleep inf", ""
	for name, c := range map[string]struct {
		manifests string
		want      []string
	}{
		"hook-image-missing":        {nothing, []string{"the image localhost/box:no-such-tag cannot be pulled", "connection refused"}},
		"hook-needs-outside-secret": {nothing, []string{"Secret/payments-api does not exist", "The chart does not contain it"}},
		"hook-unschedulable":        {nothing, []string{"didn't match Pod's node affinity/selector"}},
		"hook-waits-for-ever":       {nothing, []string{"| waiting for ledger-db:5432"}},
		"app-claim-unbound":         {nothing, []string{"PersistentVolumeClaim/data-rel-db-0 has no volume: its StorageClass fast-ssd does not exist"}},
		"app-never-ready":           {nothing, []string{"Readiness probe failed", ":9090"}},
		"app-over-quota":            {nothing, []string{"exceeded quota: rel-budget"}},
		"an init container": {
			workload("StatefulSet", "db", "", `initContainers: [{name: check, image: "localhost/box:1", command: [sh, -c, "echo no schema; exit 4"]}],`, "", app),
			[]string{"init container check exited with status 4", "| no schema"},
		},
		"no such command": {
			strings.Replace(workload("DaemonSet", "agent", "", "", "", app), "[sh,", "[agent,", 1), []string{`exec: "agent": executable file not found`},
		},
		"security settings": {
			workload("Deployment", "web", "", "securityContext: {runAsNonRoot: true},", "", app), []string{"the kubelet refuses container main: container has runAsNonRoot"},
		},
		"a missing volume": {
			workload("Deployment", "web", "", "volumes: [{name: v, configMap: {name: settings} }],", "volumeMounts: [{name: v, mountPath: /v}]", app), []string{"ConfigMap/settings does not exist"},
		},
		"an admission refusal": {workload("DaemonSet", "agent", "", "hostPID: true,", "", app), []string{"violates PodSecurity"}},
		"a load balancer": {
			"{apiVersion: v1, kind: Service, metadata: {name: rel-lb}, spec: {type: LoadBalancer, ports: [port: 80]} }", []string{"the load balancer has no address"},
		},
		"an ExternalSecret": {
			"{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: rel-s}, spec: {target: {name: rel-s}, secretStoreRef: {name: sealed} } }\n" +
				workload("Job", "j", earlyHook, "", "envFrom: [secretRef: {name: rel-s}]", "true"),
			[]string{"ExternalSecret/rel-s is not ready: could not get secret data"},
		},
	} {
		tests[name] = func(r *release) {
			if strings.Contains(c.manifests, "kind: DaemonSet") {
				r.skipOn("3.9", "this Helm takes a DaemonSet for ready until its controller has counted the nodes")
			}
			if r.defineExternalSecrets(); c.manifests == nothing {
				r.useCaseOnNode("failures/" + name)
			} else {
				r.useManifests(c.manifests)
			}
			wait := " --wait"
			if name == "an admission refusal" {
				r.run("kubectl label namespace $REL pod-security.kubernetes.io/enforce=baseline")
			} else if name == "a load balancer" && r.is("4") {
				wait += "=legacy"
			}
			during, all := r.says("install"+wait, c.want...)
			r.Log(all)
			equal(r, "times said in "+during, strings.Count(during, r.own(c.want[0])), 1)
			_, summary, _ := strings.Cut(all, "Error: INSTALLATION FAILED")
			contains(r, summary, "It was interrupted")
			if !strings.Contains(summary, ": see above") {
				contains(r, summary, r.own(c.want[0]))
			}
			contains(r, r.why(1, ""), r.own(c.want[0]))
			r.recordSnapshot(name, c.want[:1])
		}
	}
	return tests
}

func hookIsDeleted(r *release) {
	r.useCaseOnNode("failures/hook-crashes-and-is-deleted")
	r.helm("install --no-hooks")
	contains(r, r.why(0, ""), "deployed at revision 1, and ready")
	ended := r.expect(1, r.command("upgrade"), "")
	r.Log(ended.stderr)
	contains(r, ended.stderr, r.own("Job/rel-migrate (pre-upgrade hook) failed\n  container main exited with status 3\n"), "| column total_cents already exists", "Revision 1 is still running")
	contains(r, r.why(1, ""), r.own("The cause then: Job/rel-migrate (pre-upgrade hook) failed: container main exited with status 3"))
	r.early("--log-lines 0")
	lacks(r, r.helmFails("upgrade"), "total_cents")
	r.prefix = ""
	plain := r.expect(1, r.command("upgrade"), "")
	lacks(r, plain.stderr, "total_cents")
	equal(r, "stdout", ended.stdout, plain.stdout)
	contains(r, r.why(1, ""), "The evidence is gone")
}

func passwordsAreMasked(r *release) {
	r.run("kubectl -n $REL create secret generic outside --from-literal TOKEN=from-elsewhere")
	r.useCaseOnNode("failures/hook-prints-a-password", "          env:", "          envFrom: [secretRef: {name: outside}]\n          env:",
		"; exit 1", `; echo $TOKEN; echo $PASSWORD | base64; echo $PASSWORD >/dev/termination-log; printf "\033[2J\n::error::a ##[error]b\n"; exit 1`)
	r.prefix = "" // so that it is plain Helm's release
	r.helmFails("install")
	r.early()
	for _, said := range []string{r.why(1, ""), r.why(1, "--format json"), r.helmFails("upgrade")} {
		contains(r, said, "cannot log in to postgres://app:***@db/app")
		lacks(r, said, "tr0mbone", "dHIwbWJvbm", "from-elsewhere", "\x1b", "\n::", "  ::", "##[")
	}
}

func appIsRolledBack(r *release) {
	r.useCaseOnNode("failures/app-crashes", `echo "fatal: QUEUE_URL is not set"; exit 2`, "sleep inf")
	r.helm("install --wait")
	r.useCaseOnNode("failures/app-crashes")
	_, all := r.says("upgrade --atomic", "| fatal: QUEUE_URL is not set")
	r.Log(all)
	_, summary, _ := strings.Cut(all, "Error: UPGRADE FAILED")
	contains(r, summary, "is not ready: see above", "rolled back")
	equal(r, "times said", strings.Count(all, "QUEUE_URL"), 1)
	var printed struct {
		Releases []struct{ Notes []string }
	}
	must(r, json.Unmarshal([]byte(r.try("hookorder why $REL -A --format json", "").stdout), &printed))
	contains(r, fmt.Sprint(printed), "Revision 2 failed and was rolled back")
}

func uninstallHangs(r *release) {
	r.useCaseOnNode("reports/pre-delete-without-nodes", "      restartPolicy: Never", "      restartPolicy: Never\n      nodeSelector: {pool: gone}")
	r.helm("install")
	_, all := r.says("uninstall", "no node takes its pod: 0/1 nodes are available")
	contains(r, all, "--no-hooks")
	r.helm("uninstall --no-hooks")
}

func explainerIsBlind(r *release) {
	r.useCaseOnNode("failures/hook-crashes-and-is-deleted")
	r.run("kubectl -n $REL create role team --verb '*' --resource secrets,jobs,pods; kubectl -n $REL create rolebinding team --role team --user team-$REL")
	said := r.helmFails("install --kube-as-user team-$REL")
	contains(r, said, "exited with status 3")
	equal(r, "times said in "+said, strings.Count(said, "you may not read logs"), 1)
	r.run(`kubectl -n $REL patch role team --type json -p '[{"op": "replace", "path": "/rules/0/resources", "value": ["secrets"]}]'`)
	said = r.helmFails("upgrade --kube-as-user team-$REL")
	equal(r, "times said in "+said, strings.Count(said, "you may not read pods"), 1)
}

func progressOnATerminal(r *release) {
	r.useManifests(workload("Job", "migrate", earlyHook, "", "", "sleep 3"))
	shown := r.onTerminal("TERM=xterm " + r.command("install"))
	contains(r, shown, r.own("s for Job/rel-migrate (pre-install hook)\r\x1b[K"), "STATUS: deployed")
	lacks(r, shown, "hook)NAME")
}

func whyUnderOpenTofu(r *release) {
	if r.is("3") {
		r.useCaseOnNode("failures/hook-prints-a-password")
		r.useTerraform("")
		r.expect(1, "bin/tofu apply -auto-approve", "")
		contains(r, r.why(1, ""), "exited with status 1", "app:***@db")
	}
}

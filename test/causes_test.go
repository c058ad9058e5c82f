package test

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hookorder/hookorder/test/cluster"
)

// A causeCase is a chart with one fault.
type causeCase struct {
	// before is a chart that is installed first, with no wait, or "". It has settled once a command of kubectl's succeeds.
	before, settled string
	chart, flags    string
	// want is what the deploy and `why` must both say. A part that starts with "!" they must not.
	want []string
	// quiet is set if the deploy says it only after its end, and passes if Helm sees no fault.
	quiet, passes bool
	// cure follows the next step. The deploy must then succeed.
	cure func(r *release, said string)
}

const (
	idle      = "sleep inf"
	listening = "httpd -f -p 8080 -h /etc"
	isReady   = "wait --for=condition=ready pod --all"
)

// editing returns a cure that changes the chart.
func editing(old, replacement string) func(*release, string) {
	return func(r *release, _ string) {
		r.write("chart/templates/all.yaml", strings.Replace(readFile(r, r.home, "chart/templates/all.yaml"), old, replacement, 1))
	}
}

// typing returns a cure that runs the printed command which starts so.
func typing(start string) func(*release, string) {
	return func(r *release, said string) { r.run(r.printed(said, start)) }
}

// printed returns the command in a text that starts so.
func (r *release) printed(text, start string) string {
	r.Helper()
	match := regexp.MustCompile("`(" + regexp.QuoteMeta(start) + "[^`]*)`").FindStringSubmatch(text)
	if match == nil {
		r.Fatalf("no command starts with %q in:\n%s", start, text)
	}
	return match[1]
}

func besideMain(manifest, name, script, fields string) string {
	return strings.Replace(manifest, "}]} } }", fmt.Sprintf("}, {name: %s, image: %q, command: [sh, -c, %q], %s}]} } }", name, cluster.Image, script, fields), 1)
}

func withGrace(seconds, manifest string) string {
	return strings.Replace(manifest, "terminationGracePeriodSeconds: 0", "terminationGracePeriodSeconds: "+seconds, 1)
}

func withSpec(fields, manifest string) string {
	return strings.Replace(manifest, "spec: {selector", "spec: {"+fields+", selector", 1)
}

func inPods() map[string]causeCase {
	const asksPort = "{tcpSocket: {port: 8080}, periodSeconds: 1}"
	return map[string]causeCase{
		"liveness ends a slow starter": {
			chart: withGrace("2", workload("Deployment", "app", "", "", "livenessProbe: "+asksPort+", readinessProbe: "+asksPort, "sleep 12; "+listening)),
			want:  []string{"The kubelet has ended it: Liveness probe failed", "connects to port 8080", "startupProbe"},
			cure:  editing("livenessProbe:", "startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, failureThreshold: 60}, livenessProbe:"),
		},
		"a sidecar crashes": {
			chart: besideMain(workload("Deployment", "app", "", "", "readinessProbe: "+asksPort, idle), "relay", "for i in 1 2 3; do echo dial; echo no route; done; exit 1", "readinessProbe: "+asksPort),
			want:  []string{"container relay exited with status 1", "| no route  (these 2 lines, 3 times)"},
		},
		"a sidecar is stopped": {
			chart: workload("Job", "migrate", earlyHook, `initContainers: [{name: tunnel, restartPolicy: Always, image: "localhost/box:1", command: [sleep, inf]}],`, "", "echo no such table; exit 3"),
			want:  []string{"hook) failed", "container main exited with status 3", "| no such table", "!tunnel"},
		},
		"a command ends": {
			chart: workload("Deployment", "app", "", "", "readinessProbe: "+asksPort, "true"),
			want:  []string{"exited with status 0", "does not keep running"},
		},
		"two probes fail": {
			chart: besideMain(workload("Deployment", "app", "", "", "readinessProbe: "+asksPort, idle), "cache", idle, "readinessProbe: {exec: {command: [test, -e, /warm]}, periodSeconds: 1}"),
			want:  []string{"container main fails its readiness probe", "container cache fails its readiness probe", "test -e /warm"},
		},
		"a readiness gate": {
			chart: workload("Deployment", "app", "", "readinessGates: [conditionType: balancer.example/registered],", "", idle),
			want:  []string{"the readiness gate balancer.example/registered, which no controller has set"},
		},
		"a label that no node has": {
			chart: workload("Deployment", "app", "", "nodeSelector: {kubernetes.io/os: linux}, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
				"{nodeSelectorTerms: [matchExpressions: [{key: pool, operator: In, values: [gpu]}]]} } },", "", idle),
			want: []string{"It asks for a node with pool in (gpu), and there is none."},
		},
		"a long name and a similar one": {
			chart: "{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-configuration} }\n" +
				workload("Deployment", strings.Repeat("long-", 11)+"x", "", "volumes: [{name: v, configMap: {name: rel-config} }],", "volumeMounts: [{name: v, mountPath: /v}]", idle),
			want: []string{"ConfigMap/rel-config does not exist", "The chart has ConfigMap/rel-configuration"},
		},
		"a deadline passes": {
			chart: strings.Replace(workload("Job", "j", earlyHook, "", "envFrom: [secretRef: {name: nowhere}]", "true"), "backoffLimit: 0", "activeDeadlineSeconds: 15", 1),
			want:  []string{"nowhere", "longer than specified deadline"}, quiet: true,
		},
		"an ordinary Job fails": {chart: workload("Job", "seed", "", "", "", "echo the seed is bad; exit 3"), flags: "--wait-for-jobs", want: []string{"Job/rel-seed failed", "| the seed is bad"}},
		"a set that is not rolled": {
			chart: withSpec("updateStrategy: {type: OnDelete}", workload("StatefulSet", "db", "", "", "readinessProbe: "+asksPort, "echo no such setting; exit 1")),
			want:  []string{"StatefulSet/rel-db is not ready", "| no such setting"}, passes: true,
		},
		"a Service selects nothing": {
			chart: "{apiVersion: v1, kind: Service, metadata: {name: rel-api}, spec: {selector: {app: the-api}, ports: [port: 8080]} }\n" +
				workload("Deployment", "api", "", "", "", listening) +
				workload("Deployment", "web", "", "", "readinessProbe: "+asksPort, "nc -w 1 rel-api 8080 </dev/null && "+listening),
			want: []string{"container main exited", "Service/rel-api selects no pod", "Deployment/rel-api have app=api"},
		},
	}
}

func inOldPods() map[string]causeCase {
	const (
		probe     = "readinessProbe: {exec: {command: ['true']}, initialDelaySeconds: 2, periodSeconds: 1}"
		oneVolume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: rel-disk}, spec: {storageClassName: rel-disk, capacity: {storage: 1Mi}, accessModes: [ReadWriteOncePod], hostPath: {path: /run/rel-disk} } }
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: rel-disk}, spec: {storageClassName: rel-disk, accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Mi} } } }
`
	)
	changed := func(c causeCase) causeCase {
		c.chart, c.settled = strings.Replace(c.before, idle, "sleep 9999", 1), isReady
		return c
	}
	oldPodFirst := editing("spec: {selector", "spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1} }, selector")
	return map[string]causeCase{
		"an old pod holds the port": changed(causeCase{
			before: workload("Deployment", "edge", "", "", "ports: [{containerPort: 80, hostPort: 2{{ .Release.Name | trunc -3 }} }]", idle),
			want:   []string{"its old pod rel-edge-", "holds hostPort 2", "maxSurge: 0"}, cure: oldPodFirst,
		}),
		"an old pod holds the claim": changed(causeCase{
			before: oneVolume + workload("Deployment", "app", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: rel-disk} }],", "", idle),
			want:   []string{"holds PersistentVolumeClaim/rel-disk", "maxSurge: 0"}, cure: oldPodFirst,
		}),
		"an old pod has a finalizer": changed(causeCase{
			before: strings.Replace(workload("StatefulSet", "db", "", "", "", idle), "{metadata: {labels", "{metadata: {finalizers: [keep.example/dump], labels", 1),
			want:   []string{"rel-db-0 has ended, and stays for its finalizer keep.example/dump"}, cure: typing("kubectl patch pod"),
		}),
		"an old pod is slow to end": changed(causeCase{
			before: withGrace("30", withSpec("strategy: {type: Recreate}", workload("Deployment", "app", "", "", "", idle))),
			want:   []string{"is still ending, and has a grace period of 30s"}, quiet: true, cure: func(*release, string) {},
		}),
		"a set keeps its broken pod": {
			before: workload("StatefulSet", "db", "", "", probe, "echo an old crash; exit 1"), settled: "logs rel-db-0",
			chart: workload("StatefulSet", "db", "", "", probe, idle),
			want:  []string{"rel-db-0 is of an earlier revision", "`kubectl delete pod rel-db-0", "!an old crash"}, cure: typing("kubectl delete pod"),
		},
	}
}

func inClaims() map[string]causeCase {
	class := func(provisioner string) string {
		return "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: rel-class}, volumeBindingMode: WaitForFirstConsumer, provisioner: " + provisioner + "}\n---\n"
	}
	claim := func(metadata, spec string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: rel-data, " + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi} }, " + spec + "} }\n"
	}
	const mounts = "volumes: [{name: v, persistentVolumeClaim: {claimName: rel-data} }],"
	return map[string]causeCase{
		"only a CronJob uses a claim": {
			chart: class("disks.example/late") + claim("", "storageClassName: rel-class") + cronJob(mounts, "true"),
			want:  []string{"PersistentVolumeClaim/rel-data is never bound", "only CronJob/rel-nightly uses it"},
			cure: func(r *release, _ string) {
				r.helm("upgrade")
				r.why(0, "--fail-on warning")
				r.useManifests(cronJob("", "true"))
			},
		},
		"a claim needs another class": {
			chart: class("disks.example/late") + claim("", "storageClassName: rel-class"),
			want:  []string{"PersistentVolumeClaim/rel-data is never bound", "a class that binds at once"},
			cure: func(r *release, said string) {
				const volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: rel-ready}, spec: {storageClassName: rel-ready, " +
					"capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /run/rel-ready} } }\n---\n"
				r.run(r.printed(said, "kubectl delete"))
				r.useManifests(volume + claim("", "storageClassName: rel-ready"))
			},
		},
		"a class has no provisioner": {
			chart: class("kubernetes.io/no-provisioner") + claim("annotations: {volume.beta.kubernetes.io/storage-class: rel-class}", "") + workload("Deployment", "app", "", mounts, "", idle),
			want:  []string{"its StorageClass rel-class has no provisioner"},
		},
	}
}

func cronJob(pod, script string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: CronJob
metadata: {name: rel-nightly}
spec:
  schedule: "0 0 29 2 *"
  jobTemplate: {spec: {backoffLimit: 0, template: {spec: {%s restartPolicy: Never, containers: [{name: main, image: %q, command: [sh, -c, %q]}]} } } }
`, pod, cluster.Image, script)
}

// causeTests have the deploy and `why` name each root cause, and follow its next step.
func causeTests() map[string]func(*release) {
	tests := map[string]func(*release){"cause: what is amiss beside ready pods": warningsOfWhy}
	for _, cases := range []map[string]causeCase{inPods(), inOldPods(), inClaims()} {
		for name, c := range cases {
			tests["cause: "+name] = func(r *release) { c.run(r, name) }
		}
	}
	return tests
}

func (c causeCase) run(r *release, name string) {
	if strings.Contains(c.before, "finalizers") {
		r.skipOn("3.9", "this Helm does not wait for a StatefulSet's old pod to go")
	}
	if c.before != "" {
		r.useManifests(c.before)
		r.helm("install")
		eventually(r, func() string {
			return r.try("kubectl -n $REL "+r.own(c.settled)+" >/dev/null || echo it has not settled", "").stdout
		})
	}
	r.useManifests(c.chart)
	deploy := "upgrade --install --wait --timeout 4m " + c.flags
	if c.passes {
		r.helm("install")
		r.recordWhy(name, c.want...)
		return
	}
	output, interrupt := r.start(deploy)
	said := r.recordWhy(name, c.want...)
	if !c.quiet {
		eventually(r, func() string { return r.unmet(output(), c.want) })
	}
	interrupt()
	r.Log(output(), said)
	if unmet := r.unmet(output(), c.want); unmet != "" {
		r.Error(unmet)
	}
	if c.cure != nil {
		c.cure(r, said)
		r.helm(deploy)
	}
}

// unmet tells which of some parts a text lacks or, if that starts with "!", has.
func (r *release) unmet(text string, parts []string) string {
	for _, part := range parts {
		if words, unwanted := strings.CutPrefix(r.own(part), "!"); strings.Contains(text, words) == unwanted {
			return fmt.Sprintf("want %q in:\n%s", part, text)
		}
	}
	return ""
}

// whySays waits until `why` says some things, and returns all that it says.
func (r *release) whySays(parts ...string) (said string) {
	r.Helper()
	eventually(r, func() string {
		time.Sleep(time.Second)
		said = r.try("hookorder why $REL -n $REL", "").stdout
		return r.unmet(said, parts)
	})
	return said
}

func (r *release) recordWhy(name string, parts ...string) string {
	r.Helper()
	said := r.whySays(parts...)
	r.recordSnapshot(name, parts)
	return said
}

func warningsOfWhy(r *release) {
	r.useManifests(cronJob("", "echo the backup has no room; exit 1") +
		workload("Deployment", "app", "", "volumes: [{name: v, emptyDir: {} }],", "volumeMounts: [{name: v, mountPath: /v}]", "mkdir /v/once 2>&- && { echo a first crash; exit 1; }; "+idle) + `---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: rel-door}
spec: {ingressClassName: gone, tls: [secretName: rel-tls], defaultBackend: {service: {name: rel-none, port: {number: 80} } } }
`)
	r.helm("install")
	r.run("kubectl -n $REL create job run --from cronjob/$REL-nightly")
	r.Log(r.recordWhy("warnings", "IngressClass/gone does not exist", "Secret/rel-tls does not exist", "Service/rel-none does not exist",
		"CronJob/rel-nightly has failed in its last run", "| the backup has no room", "Deployment/rel-app has restarted lately", "| a first crash"))
	lacks(r, r.why(0, ""), "and ready")
	r.why(1, "--fail-on warning")

	r.useManifests(barePod("test", "echo status 404; exit 1"))
	r.helm("upgrade")
	r.helmFails("test")
	r.recordWhy("a test fails", "warning: Pod/rel-bare (test hook) failed", "| status 404")
}

func barePod(event, script string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: rel-bare, annotations: {helm.sh/hook: %s} }
spec: {restartPolicy: Never, terminationGracePeriodSeconds: 0, containers: [{name: main, image: %q, command: [sh, -c, %q]}]}
`, event, cluster.Image, script)
}

package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/diagnose"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/test/fakeapi"
	"github.com/hookorder/hookorder/test/fixture"
)

// A stored is one revision of the release rel.
type stored struct {
	status               release.Status
	description, objects string
}

const (
	inHooks    = `Upgrade "rel" failed: pre-upgrade hooks failed: job j failed: BackoffLimitExceeded`
	afterHooks = `Upgrade "rel" failed: context deadline exceeded`
	readySet   = "StatefulSet/web spec: {replicas: 1}, status: {replicas: 1, readyReplicas: 1, currentReplicas: 1}"
)

func withHistory(live string, revisions ...stored) *world {
	w := &world{Server: fakeapi.New(fixture.Expand(live))}
	for i, r := range revisions {
		recorded := &release.Release{Name: "rel", Namespace: "demo", Version: i + 1, Info: &release.Info{Status: r.status, Description: r.description, LastDeployed: helmtime.Now()}}
		hooks, ordinary, _ := releaseutil.SortManifests(map[string]string{"all.yaml": fixture.Expand(r.objects)}, nil, releaseutil.InstallOrder)
		recorded.Hooks = hooks
		for _, m := range ordinary {
			recorded.Manifest += "---\n" + m.Content + "\n"
		}
		w.Record(recorded)
	}
	return w
}

func TestWhatWhySaysOfAHistory(t *testing.T) {
	const (
		deployed, failed = release.StatusDeployed, release.StatusFailed
		seed             = "Job/seed [hook: post-install] pod: {}"
		claim            = "\nPersistentVolumeClaim/data status: {phase: Bound}"
		hpa              = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, status: {conditions: [{type: ScalingActive, status: "False", reason: %s}]}}`
		gateway          = `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: g}, status: {conditions: [{type: Programmed, status: "False", message: no address}]}}`
		service          = "Service/s spec: {selector: {app: web}, ports: [{port: 80, targetPort: %s}]}"
		pod              = "\nPod/p labels: {app: web}, spec: {containers: [{name: c, ports: [%s]}]}"
		scaledDown       = "\nStatefulSet/web spec: {replicas: 0, template: {metadata: {labels: {app: web}}, spec: {}}}"
	)
	alone := func(objects string) []stored { return []stored{{deployed, "", objects}} }
	for name, c := range map[string]struct {
		live    string
		history []stored
		health  diagnose.Health
		want    []string
	}{
		"an object has been deleted": {"", alone("Secret/s"), diagnose.Unhealthy, []string{"Secret/s is missing", "rollback rel 1"}},
		"a Job may have gone":        {"", alone("Job/j pod: {}"), diagnose.Healthy, []string{"!Job"}},
		"no step removes a finalizer that guards data": {
			`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, deletionTimestamp: "1999-01-01T00:00:00Z", finalizers: [kubernetes.io/pvc-protection]}}`,
			alone(claim), diagnose.Unhealthy, []string{"is being deleted", "with its data", "!kubectl patch"},
		},
		"a controller lags": {
			`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, generation: 1}}`,
			alone("DaemonSet/agent pod: {}"), diagnose.Unhealthy, []string{"its controller has not yet reported", "!observedGeneration"},
		},
		"an autoscaler":                        {fmt.Sprintf(hpa, "FailedGetScale"), alone(fmt.Sprintf(hpa, "x")), diagnose.Healthy, []string{"ScalingActive is false: FailedGetScale"}},
		"not one at rest":                      {fmt.Sprintf(hpa, "ScalingDisabled"), alone(fmt.Sprintf(hpa, "x")), diagnose.Healthy, []string{"!warning"}},
		"a Gateway":                            {gateway, alone(gateway), diagnose.Healthy, []string{"warning: Gateway/g does not work", "no address"}},
		"a port's name":                        {fmt.Sprintf(service+pod, "http", "{name: web, containerPort: 80}"), alone("Service/s"), diagnose.Healthy, []string{"the port named http"}},
		"a port's number":                      {fmt.Sprintf(service+pod, "81", "containerPort: 80"), alone("Service/s"), diagnose.Healthy, []string{"declare only 80"}},
		"a pod need declare none":              {fmt.Sprintf(service+pod, "81", ""), alone("Service/s"), diagnose.Healthy, []string{"!warning"}},
		"a workload that is scaled to nothing": {fmt.Sprintf(service, "80") + scaledDown, alone("Service/s" + scaledDown), diagnose.Healthy, []string{"!warning"}},
		"the last revision runs":               {readySet, []stored{{deployed, "", web}, {failed, inHooks, web}}, diagnose.Unhealthy, []string{"Revision 1 is still running"}},
		"not if it has gone":                   {"", []stored{{deployed, "", web}, {failed, inHooks, web}}, diagnose.Unhealthy, []string{"!still running", "StatefulSet/web is missing"}},
		"the trouble has gone":                 {readySet, []stored{{failed, afterHooks, web}}, diagnose.Unhealthy, []string{"what held them up is gone"}},
		"not while a Job runs":                 {readySet + "\nJob/j status: {active: 1}", []stored{{failed, afterHooks, web + "\nJob/j pod: {}"}}, diagnose.Unhealthy, []string{"!is gone"}},
		"nor after a refusal":                  {readySet, []stored{{failed, "spec.activeDeadlineSeconds: Forbidden", web}}, diagnose.Unhealthy, []string{"!is gone"}},
		"the end of a long error":              {readySet, []stored{{failed, strings.Repeat("x ", 900) + "field is immutable", web}}, diagnose.Unhealthy, []string{"field is immutable"}},
		"a way back":                           {readySet + claim, []stored{{deployed, "", web + claim}, {failed, afterHooks, web + claim}}, diagnose.Unhealthy, []string{"rollback rel 1"}},
		"none that loses data":                 {readySet + claim, []stored{{deployed, "", web}, {failed, afterHooks, web + claim}}, diagnose.Unhealthy, []string{"!helm rollback", "would delete PersistentVolumeClaim/data"}},
		"nor to a failure that has been superseded": {
			readySet, []stored{{release.StatusSuperseded, "", web}, {release.StatusSuperseded, afterHooks, web}, {failed, `Rollback "rel" failed: no`, web}},
			diagnose.Unhealthy, []string{"rollback rel 1"},
		},
		"a retry would skip a hook": {"", []stored{{failed, "failed: failed pre-install", seed}}, diagnose.Unhealthy, []string{"install --replace", "skips the install hooks Job/seed"}},
		"one has":                   {"", []stored{{failed, "x failed: y", seed}, {deployed, "", seed}}, diagnose.Healthy, []string{"skips the install hooks Job/seed", "uninstall"}},
		"with data at stake":        {claim, []stored{{failed, "x failed: y", seed}, {deployed, "", seed + claim}}, diagnose.Healthy, []string{"Job/seed", "!uninstall"}},
		"a value that stays is not shown": {
			"Secret/s stringData: {a: hunter-two}", []stored{{failed, afterHooks, "Secret/s stringData: {a: hunter-two}"}, {deployed, "", "Secret/s"}},
			diagnose.Healthy, []string{"left over from revision 1", "data.a", "!hunter", "!aHVud"},
		},
		"a default is no leftover": {
			"Service/s spec: {type: ClusterIP}", []stored{{failed, afterHooks, "Service/s spec: {type: ClusterIP}"}, {deployed, "", "Service/s"}}, diagnose.Healthy, []string{"!warning"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := withHistory(c.live, c.history...)
				health, said := w.why(t)
				expect(t, said, c.want...)
				if health != c.health {
					t.Errorf("it is %s: %s", health, said)
				}
				if writes := w.Writes(); len(writes) > 0 {
					t.Errorf("it has sent %q", writes)
				}
			})
		})
	}
}

func TestARefusedDeleteIsOnlyTriedAgain(t *testing.T) {
	w := withHistory("ConfigMap/c", stored{release.StatusUninstalling, "", "ConfigMap/c"})
	setting := w.setting()
	setting.Command = helm.Parse("helm", []string{"uninstall", "rel"})
	history, _ := record.NewStore(setting.Cluster, setting.Command).History(t.Context(), "demo", "rel")
	diagnose.NewExaminer(t.Context(), setting).Advise(&event.Summary{}, history, diagnose.Ending{Error: "failed to delete release: rel"})
	expect(t, fmt.Sprint(w.Requests()), "delete ConfigMap/c")
	if w.Get("ConfigMap/c") == nil {
		t.Error("it has been deleted")
	}
}

func TestAHealthyStartIsSilent(t *testing.T) {
	for name, c := range map[string]struct{ spec, status, live string }{
		"a pod is created":           {status: "phase: Pending"},
		"a probe has not been tried": {spec: "containers: [{name: main, readinessProbe: {tcpSocket: {port: 80}}}]", status: "containerStatuses: [{name: main, state: {running: {}}}]"},
		"a volume is made": {
			spec: "nodeName: '', volumes: [{name: v, persistentVolumeClaim: {claimName: web}}]", status: "phase: Pending",
			live: "PersistentVolumeClaim/web spec: {storageClassName: fast}\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disks}",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(release.StatusPendingInstall, web)
			w.Add(fixture.Expand(c.live))
			w.pod("web-0", c.spec, c.status, 0)
			watch, said := w.watch(t)
			if time.Sleep(30 * time.Second); said() != "" {
				t.Errorf("%s: %s", name, said())
			}
			summary := watch.Conclude(t.Context(), diagnose.Ending{Error: "timed out"})
			expect(t, fmt.Sprint(report.Messages(summary)), "StatefulSet/web", "!nothing that can be seen")
		})
	}
}

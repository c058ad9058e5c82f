package diagnose_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/diagnose"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/test/fakeapi"
	"github.com/hookorder/hookorder/test/fixture"
)

// These tests work from statuses as a kubelet writes them, for what the test node cannot do, or not quickly.

const (
	web      = "StatefulSet/web spec: {replicas: 1, updateStrategy: {type: RollingUpdate}, template: {spec: {}}}"
	store    = "StatefulSet/store spec: {replicas: 1, updateStrategy: {type: RollingUpdate}, template: {spec: {}}}"
	crashing = "containerStatuses: [{name: main, restartCount: %d, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}]"
)

type world struct {
	*fakeapi.Server
	revision *record.Revision
	// isHopeless is set once a watch has given up.
	isHopeless atomic.Bool
}

func newWorld(status release.Status, objects string) *world {
	w := &world{Server: fakeapi.New(fixture.Expand(objects))}
	w.revision, _ = record.Decode(w.Record(&release.Release{
		Name: "rel", Namespace: "demo", Version: 1, Manifest: fixture.Expand(objects), Info: &release.Info{Status: status, LastDeployed: helmtime.Now()},
	}))
	return w
}

// pod stores a pod of a StatefulSet or DaemonSet.
func (w *world) pod(name, spec, status string, age time.Duration) {
	set := name[:strings.LastIndex(name, "-")]
	owner := cmp.Or(w.Get("StatefulSet/"+set), w.Get("DaemonSet/"+set))
	if !strings.Contains(spec, "nodeName") {
		spec = "nodeName: node, " + spec
	}
	pod := fakeapi.Parse(fixture.Expand(fmt.Sprintf("Pod/%s spec: {%s}, status: {%s}", name, spec, status)))[0]
	pod.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())})
	pod.SetGenerateName(owner.GetName() + "-")
	pod.SetCreationTimestamp(metav1.NewTime(time.Now().Add(-age)))
	w.Put(pod)
}

func (w *world) setting() diagnose.Setting {
	return diagnose.Setting{
		Options: func(string, string) engine.Options { return engine.Options{} },
		Cluster: w.Cluster().Reader(), Mask: &mask.Mask{}, LogLines: 3,
	}
}

func (w *world) why(t *testing.T) (diagnose.Health, string) {
	history, _ := record.NewStore(w.Cluster().Reader(), helm.Command{}).History(t.Context(), "demo", "rel")
	account := diagnose.NewExaminer(t.Context(), w.setting()).Examine(history)
	var text string
	for _, message := range report.Messages(account.Summary) {
		text += strings.Join(message, "\n") + "\n"
	}
	return account.Health, text
}

func (w *world) refuse(what string) {
	w.Fault = func(r fakeapi.Request) (int, bool) {
		return map[bool]int{true: http.StatusForbidden}[strings.HasPrefix(r.String(), what)], false
	}
}

func TestTheCauseOfARecordedStatus(t *testing.T) {
	const outside = "containers: [{name: main, envFrom: [secretRef: {name: outside}]}]"
	crashed := fmt.Sprintf(crashing, 1)
	for name, c := range map[string]struct{ spec, status, event, log, refused, want, unwanted string }{
		"out of memory": {
			spec: "containers: [{name: main, resources: {limits: {memory: 64Mi}}}]", want: "container main ran out of memory, and was killed at its limit of 64Mi, twice",
			status: "containerStatuses: [{name: main, restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]",
		},
		"an eviction":                   {status: `phase: Failed, reason: Evicted, message: "The node was low on resource: memory."`, want: "(Evicted): The node was low on resource: memory."},
		"a volume":                      {status: "phase: Pending", event: "reason: FailedAttachVolume, message: Multi-Attach error", want: "Multi-Attach error"},
		"a warning that blocks nothing": {status: "phase: Pending", event: "reason: MissingClusterDNS, message: no ClusterDNS", want: "is being created on the node", unwanted: "DNS"},
		"a liveness probe":              {status: crashed, event: `reason: Unhealthy, message: "Liveness probe failed: 500"`, want: "The kubelet has ended it: Liveness probe failed"},
		"repeats":                       {status: crashed, log: "dropped\na\nb\nb\nb\nc\n", want: "| a\n| b  (3 times)\n| c\n", unwanted: "dropped"},
		"a loop":                        {status: crashed, log: "start\na\nb\na\nb\na\nb\n", want: "| start\n| a\n| b  (these 2 lines, 3 times)\n"},
		"a log that has just gone":      {status: crashed, log: "unable to retrieve container logs for x", want: "Its log cannot be read just now", unwanted: "| unable"},
		"a password in a probe's command": {
			spec:   "containers: [{name: main, envFrom: [secretRef: {name: outside}], readinessProbe: {exec: {command: [ping, hunter-two]}}}]",
			status: "containerStatuses: [{name: main, state: {running: {}}}]", want: "The probe runs a command: ping ***", unwanted: "hunt",
		},
		"a password where a line is cut": {spec: outside, status: crashed, log: strings.Repeat("x", 495) + "hunter-two", want: "x***", unwanted: "hunt"},
		"a log without end":              {spec: outside, status: crashed, log: strings.Repeat("hunter-two", 1<<20), want: "(the log goes on)", unwanted: "hunt"},
		"a password in an event": {
			spec: outside, status: "containerStatuses: [{name: main, state: {running: {}}}]", event: `reason: Unhealthy, message: "Readiness probe failed: hunter-two"`, want: "failed: ***",
		},
		"a Secret that cannot be read": {spec: outside, status: crashed, log: "hunter-two", refused: "get Secret/outside", want: "kubectl logs web-0 -c main -n demo --previous", unwanted: "hunt"},
		"a credential in the pod's own variables": {
			spec: "containers: [{name: main, env: [{name: DB_PASSWORD, value: hunter-three}]}]", status: crashed, log: "tried hunter-three", want: "tried ***",
		},
		"no right to events": {status: "phase: Pending", refused: "list Event", want: "you may not read events"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(release.StatusDeployed, web)
			w.Add(fixture.Expand("Secret/outside stringData: {a: hunter-two}"))
			if w.pod("web-0", c.spec, c.status, 0); c.event != "" {
				w.Add(fixture.Expand(fmt.Sprintf("Event/e type: Warning, involvedObject: {name: web-0, uid: %s}, %s", w.Get("Pod/web-0").GetUID(), c.event)))
			}
			if w.Log("web-0", c.log); c.refused != "" {
				w.refuse(c.refused)
			}
			if health, text := w.why(t); health != diagnose.Unhealthy || !strings.Contains(text, c.want) || c.unwanted != "" && strings.Contains(text, c.unwanted) {
				t.Errorf("%s: %s\n%.2000s", name, health, text)
			}
		})
	}
}

func TestWhatCannotBeSeenIsNotCalledHealthy(t *testing.T) {
	w := newWorld(release.StatusDeployed, web)
	w.refuse("list StatefulSet")
	if health, text := w.why(t); health != diagnose.Unknown {
		t.Errorf("%s: %s", health, text)
	}
}

// watch follows a deploy that waits for the workloads. It returns what has been said so far.
func (w *world) watch(t *testing.T) (*diagnose.Watch, func() string) {
	var mutex sync.Mutex
	var said string
	watch := diagnose.NewWatch(w.setting(), diagnose.Deploy{
		Event: hooks.PreInstall, Waits: true, Patience: 30 * time.Second, History: &record.History{},
		Hopeless: func(explain.Cause) { w.isHopeless.Store(true) },
		Tell:     report.AsText(func(m report.Message) { mutex.Lock(); said += strings.Join(m, "\n") + "\n"; mutex.Unlock() }),
	})
	t.Cleanup(watch.Close)
	watch.Show(w.revision)
	return watch, func() string { mutex.Lock(); defer mutex.Unlock(); return said }
}

func TestFiveHundredPodsCostFewRequestsAndFewLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(release.StatusPendingInstall, web)
		for i := range 500 {
			w.pod(fmt.Sprint("web-", i), "", fmt.Sprintf(crashing, 1), 0)
		}
		_, said := w.watch(t)
		if time.Sleep(5 * time.Second); !strings.Contains(said(), "StatefulSet/web is not ready (500 pods)") {
			t.Errorf("after five seconds: %s", said())
		}
		if time.Sleep(20 * time.Second); strings.Count(said(), "\n") != 2 || len(w.Requests()) > 15 {
			t.Errorf("after %v: %s", w.Requests(), said())
		}
	})
}

func TestWhenWaitingIsHopeless(t *testing.T) {
	const unpulled = "containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff}}}]"
	for name, c := range map[string]struct {
		chart, status string
		age           time.Duration
		restarts      bool
		want          bool
	}{
		"an image":                          {chart: web + "\n" + store, status: unpulled, want: true},
		"not one whose pull is throttled":   {chart: web, status: strings.Replace(unpulled, "BackOff", `BackOff, message: "429 Too Many Requests"`, 1)},
		"crash after crash":                 {chart: web, status: crashing, restarts: true, want: true},
		"not one that has had no new try":   {chart: web, status: crashing},
		"nor while its database starts":     {chart: web + "\n" + store, status: crashing, restarts: true},
		"nor a pod of an earlier revision":  {chart: web, status: crashing, restarts: true, age: time.Hour},
		"nor one that a node may yet take":  {chart: web, status: `conditions: [{type: PodScheduled, status: "False", message: no node}]`},
		"nor while an operator's pod start": {chart: web + "\nThing/db", status: crashing, restarts: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(release.StatusPendingInstall, c.chart)
			w.Add(fixture.Expand("StatefulSet/db-main"))
			w.pod("db-main-0", "", "phase: Pending", 0)
			w.watch(t)
			for i := range 5 {
				w.pod("web-0", "", strings.Replace(c.status, "%d", fmt.Sprint(map[bool]int{true: i}[c.restarts]), 1), c.age)
				if time.Sleep(10 * time.Second); i == 2 && w.isHopeless.Load() {
					t.Errorf("%s: it gives up before its time", name)
				}
			}
			if got := w.isHopeless.Load(); got != c.want {
				t.Errorf("%s: hopeless is %t", name, got)
			}
		})
	}
}

// becomesHopeless lets web-0 crash every ten seconds for a minute, and calls meanwhile before each time.
func (w *world) becomesHopeless(t *testing.T, meanwhile func(round int)) bool {
	w.watch(t)
	for round := range 6 {
		meanwhile(round)
		w.pod("web-0", "", fmt.Sprintf(crashing, round), 0)
		time.Sleep(10 * time.Second)
	}
	return w.isHopeless.Load()
}

func TestACrashMayBeCuredByWhatIsAtWork(t *testing.T) {
	const restarted = "containerStatuses: [{name: main, restartCount: 1, ready: %t, state: {running: {}}, lastState: {terminated: {exitCode: 1}}}]"
	for name, c := range map[string]struct {
		store func(w *world, round int)
		want  bool
	}{
		"a database that has restarted, and is not yet ready": {store: func(w *world, _ int) { w.pod("store-0", "", fmt.Sprintf(restarted, false), 0) }},
		"or has only just turned ready": {store: func(w *world, round int) {
			w.pod("store-0", "", fmt.Sprintf(restarted, round > 3), 0)
			if round > 3 {
				w.Add(fixture.Expand("StatefulSet/store status: {replicas: 1, readyReplicas: 1, currentReplicas: 1}"))
			}
		}},
		"or a pod that has only just gone": {store: func(w *world, round int) {
			w.Add(fixture.Expand("StatefulSet/store status: {replicas: 1, readyReplicas: 1, currentReplicas: 1}"))
			switch round {
			case 0:
				w.Add(fixture.Expand(`{apiVersion: v1, kind: Pod, metadata: {name: store-old, deletionTimestamp: "2000-01-01T00:00:00Z"}}`))
			case 4:
				w.Remove("Pod/store-old")
			}
		}},
		"but not one that crashes too": {want: true, store: func(w *world, round int) { w.pod("store-0", "", fmt.Sprintf(crashing, round), 0) }},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(release.StatusPendingInstall, web+"\n"+store)
			if got := w.becomesHopeless(t, func(round int) { c.store(w, round) }); got != c.want {
				t.Errorf("%s: hopeless is %t", name, got)
			}
		})
	}
}

func TestACrashFromBeforeTheDatabaseWasReadyDoesNotCount(t *testing.T) {
	const running = "containerStatuses: [{name: main, ready: %t, state: {running: {}}}]"
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(release.StatusPendingInstall, web+"\n"+store)
		w.pod("store-0", "", fmt.Sprintf(running, false), 0)
		w.pod("web-0", "", fmt.Sprintf(crashing, 2), 0)
		w.watch(t)
		time.Sleep(10 * time.Second)

		w.pod("store-0", "", fmt.Sprintf(running, true), 0)
		w.Add(fixture.Expand("StatefulSet/store status: {replicas: 1, readyReplicas: 1, currentReplicas: 1}"))
		time.Sleep(4 * time.Second)
		w.pod("web-0", "", fmt.Sprintf(crashing, 3), 0)
		time.Sleep(time.Minute)
		if w.isHopeless.Load() {
			t.Fatal("it gives up on a run that began before the database was ready")
		}

		w.pod("web-0", "", fmt.Sprintf(crashing, 4), 0)
		time.Sleep(10 * time.Second)
		if !w.isHopeless.Load() {
			t.Error("it does not give up after the next crash")
		}
	})
}

func TestOnlyWhatHelmWaitsForIsHopeless(t *testing.T) {
	// Helm 3 does not wait for the pods of a set that it does not roll.
	for _, kind := range []string{"StatefulSet", "DaemonSet"} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(release.StatusPendingInstall, strings.NewReplacer("StatefulSet", kind, "RollingUpdate", "OnDelete").Replace(web))
			if w.becomesHopeless(t, func(int) {}) {
				t.Errorf("it gives up on a %s", kind)
			}
		})
	}
}

func TestAnOutageDoesNotEndFailingFast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(release.StatusPendingInstall, web)
		back := time.Now().Add(8 * time.Second)
		w.Fault = func(fakeapi.Request) (int, bool) {
			return map[bool]int{true: http.StatusServiceUnavailable}[time.Now().Before(back)], false
		}
		if !w.becomesHopeless(t, func(int) {}) {
			t.Error("it never gives up")
		}
	})
}

func TestAQuotaIsHopelessOnlyWhileItIsFull(t *testing.T) {
	const refusal = `"exceeded quota: small, requested: pods=1, used: pods=2, limited: pods=2"`
	for live, want := range map[string]bool{
		`ResourceQuota/small status: {hard: {pods: "2"}, used: {pods: "2"}}`: true,
		`ResourceQuota/small status: {hard: {pods: "2"}, used: {pods: "1"}}`: false,
		`ResourceQuota/small status: {hard: {pods: "2"}, used: {pods: "2"}}
		{apiVersion: v1, kind: Pod, metadata: {name: another, deletionTimestamp: "2000-01-01T00:00:00Z"}}`: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(release.StatusPendingInstall, web)
			w.Add(fixture.Expand(strings.ReplaceAll(live, "\t", "")))
			event := "Event/e type: Warning, reason: FailedCreate, involvedObject: {name: web, uid: %s}, message: %s"
			w.Add(fixture.Expand(fmt.Sprintf(event, w.Get("StatefulSet/web").GetUID(), refusal)))
			w.watch(t)
			if time.Sleep(time.Minute); w.isHopeless.Load() != want {
				t.Errorf("hopeless is %t with %s", !want, live)
			}
		})
	}
}

func TestASecretThatIsFilledInLaterIsMasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(release.StatusPendingInstall, web)
		const spec = "containers: [{name: main, envFrom: [secretRef: {name: late}]}]"
		w.Add(fixture.Expand("Secret/late"))
		w.pod("web-0", spec, fmt.Sprintf(crashing, 1), 0)
		watch, _ := w.watch(t)
		time.Sleep(5 * time.Second)
		w.Add(fixture.Expand("Secret/late stringData: {a: hunter-two}"))
		w.Log("web-0", "tried hunter-two")
		w.pod("web-0", spec, fmt.Sprintf(crashing, 2), 0)
		time.Sleep(15 * time.Second)
		account := watch.Conclude(t.Context(), diagnose.Ending{Error: "timed out"})
		if text := fmt.Sprint(report.Messages(account)); !strings.Contains(text, "tried ***") {
			t.Error(text)
		}
	})
}

func TestAHookWithNoEventsIsExplained(t *testing.T) {
	w := &world{Server: fakeapi.New(fixture.Expand("Job/j status: {active: 1}"))}
	started := release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseRunning}
	w.Record(&release.Release{
		Name: "rel", Namespace: "demo", Version: 1, Info: &release.Info{Status: release.StatusPendingInstall},
		Hooks: []*release.Hook{{Kind: "Job", Name: "j", Manifest: fixture.Expand("Job/j [hook: pre-install] pod: {}"), LastRun: started}},
	})
	if health, text := w.why(t); health != diagnose.Unhealthy || !strings.Contains(text, "Job/j") {
		t.Errorf("%s: %s", health, text)
	}
}

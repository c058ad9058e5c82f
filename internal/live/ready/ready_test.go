package ready_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	helmkube "helm.sh/helm/v3/pkg/kube"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/test/fakeapi"
)

// shapes are objects as an API server has them, each with what belongs to it. <a|b> is a choice.
var shapes = []string{
	`{apiVersion: v1, kind: Pod, metadata: {name: a}, status: {phase: <Running|Succeeded|Failed>, conditions: [{type: Ready, status: "<True|False>"}]}}`,
	`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, status: {phase: <Bound|Pending|Lost>}}`,
	`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: <ClusterIP|LoadBalancer|ExternalName>, clusterIP: "<|None|10.0.0.1>" <|, externalIPs: [10.0.0.2]>},
	  status: {loadBalancer: {<|ingress: [{ip: 10.0.0.3}]>}}}`,
	`{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {backoffLimit: <0|2> <|, completions: 1|, completions: 2>}, status: {failed: <0|1|3>, succeeded: <0|1|2>}}`,
	`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a, generation: 2},
	  spec: {updateStrategy: <{type: OnDelete}|{type: RollingUpdate, rollingUpdate: {maxUnavailable: 0}}|{type: RollingUpdate, rollingUpdate: {maxUnavailable: 34%}}>},
	  status: {observedGeneration: <1|2|2>, desiredNumberScheduled: <0|3|3>, updatedNumberScheduled: <0|3|3>, numberReady: <0|1|3>}}`,
	`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a, generation: 2},
	  spec: {replicas: <0|2|2>, updateStrategy: <{type: OnDelete}|{type: RollingUpdate}|{type: RollingUpdate, rollingUpdate: {partition: 1}}>},
	  status: {observedGeneration: <1|2|2>, updatedReplicas: <0|1|2>, readyReplicas: <0|2|2|3>, currentRevision: a, updateRevision: <a|b>}}`,
	`{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, uid: d, generation: 2, annotations: {deployment.kubernetes.io/revision: "2"}},
	  spec: {replicas: <0|1|2|4>, paused: <true|false|false|false>, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {v: new}}},
	    strategy: <{type: Recreate}|{type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}}|{type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}|{type: RollingUpdate, rollingUpdate: {maxUnavailable: 3, maxSurge: 1}}>},
	  status: {observedGeneration: <1|2|2|2>}}
---
{apiVersion: apps/v1, kind: ReplicaSet, status: {observedGeneration: <0|1|1|1>, readyReplicas: <0|1|3|4>},
	  <spec: {template: {metadata: {labels: {v: new}}}}, metadata: {annotations: {deployment.kubernetes.io/revision: "2"}|spec: {template: {metadata: {labels: {v: old}}}}, metadata: {annotations: {deployment.kubernetes.io/revision: "1"}>,
	    name: a-1, generation: 1, labels: {a: b}, ownerReferences: [{uid: <d|d|d|other>, controller: true}]}}`,
	`{<apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: {matchLabels: {a: b}}}|apiVersion: v1, kind: ReplicationController, spec: {selector: {a: b}}>,
	  metadata: {name: a, generation: 2}, status: {observedGeneration: <1|2|2>}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {a: <b|other>}}, status: {conditions: [{type: Ready, status: "<True|False>"}]}}`,
	`{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}}`,
}

func draw(shape string, random *rand.Rand) string {
	for strings.Contains(shape, "<") {
		before, rest, _ := strings.Cut(shape, "<")
		choice, after, _ := strings.Cut(rest, ">")
		choices := strings.Split(choice, "|")
		shape = before + choices[random.IntN(len(choices))] + after
	}
	return strings.ReplaceAll(shape, "\t", "")
}

// helm3 asks Helm's own code, set up as its --wait does it.
func helm3(t *testing.T, objects []*kube.Object, jobs bool) ready.Verdict {
	var typed []runtime.Object
	for _, o := range objects {
		text, _ := o.MarshalJSON()
		decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode(text, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		typed = append(typed, decoded)
	}
	first := objects[0]
	checker := helmkube.NewReadyChecker(fake.NewSimpleClientset(typed...), nil, helmkube.PausedAsReady(true), helmkube.CheckJobs(jobs))
	isReady, err := checker.IsReady(t.Context(), &resource.Info{
		Name: first.GetName(), Namespace: first.GetNamespace(), Object: typed[0], Mapping: &meta.RESTMapping{GroupVersionKind: first.GroupVersionKind()},
	})
	switch {
	case err != nil:
		return ready.Failed
	case isReady:
		return ready.Ready
	}
	return ready.Waiting
}

func TestHelm3sRulesAreThoseOfItsCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for i, shape := range shapes {
		seen := map[ready.Verdict]bool{}
		for range 300 {
			text, jobs := draw(shape, random), random.IntN(4) > 0
			server := fakeapi.New("")
			var objects []*kube.Object
			for _, o := range fakeapi.Parse(text) {
				objects = append(objects, server.Put(o))
			}
			got := ready.Rules{Jobs: jobs}.Judge(objects[0], func(q kube.Query) ([]*kube.Object, bool) {
				listed, err := server.Cluster().Reader().List(t.Context(), q)
				return listed, err == nil
			})
			if seen[got] = true; got != helm3(t, objects, jobs) {
				t.Fatalf("got the verdict %d, with --wait-for-jobs=%t, on\n%s", got, jobs, text)
			}
		}
		if i < len(shapes)-1 && (!seen[ready.Ready] || !seen[ready.Waiting]) {
			t.Errorf("every draw has one verdict:\n%s", shape)
		}
	}
}

// The real Helm 4 is the control for these, in test/parity_test.go.
func TestHelm4sRules(t *testing.T) {
	const job = `apiVersion: batch/v1, kind: Job, status: {startTime: "2026-01-01T00:00:00Z", conditions: [%s]}`
	for _, c := range []struct {
		object string
		jobs   bool
		want   ready.Verdict
	}{
		{fmt.Sprintf(job, ""), false, ready.Ready},
		{fmt.Sprintf(job, ""), true, ready.Waiting},
		{fmt.Sprintf(job, `{type: Failed, status: "True"}`), false, ready.Failed},
		{fmt.Sprintf(job, `{type: Complete, status: "True"}`), true, ready.Ready},
		{"apiVersion: apps/v1, kind: Deployment, spec: {paused: true}", false, ready.Ready},
		{"apiVersion: apps/v1, kind: Deployment", false, ready.Waiting},
		{`apiVersion: x.io/v1, kind: Thing, status: {conditions: [{type: Ready, status: "False"}]}`, false, ready.Waiting},
	} {
		live := fakeapi.Parse("{metadata: {name: a}, " + c.object + "}")[0]
		if got := (ready.Rules{ByStatus: true, Jobs: c.jobs}).Judge(live, nil); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestWhenAFailureEndsTheWait(t *testing.T) {
	failsFirst := []ready.Verdict{ready.Ready, ready.Failed, ready.Waiting}
	if got := (ready.Rules{}).Together(failsFirst); got != ready.Failed {
		t.Errorf("Helm 3: got %d", got)
	}
	if got := (ready.Rules{ByStatus: true}).Together(failsFirst); got != ready.Waiting {
		t.Errorf("Helm 4, while something is on its way: got %d", got)
	}
	if got := (ready.Rules{ByStatus: true}).Together(failsFirst[:2]); got != ready.Failed {
		t.Errorf("Helm 4: got %d", got)
	}
}

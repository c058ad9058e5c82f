package cluster

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	authorization "k8s.io/api/authorization/v1"
	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
)

// A Kubelet stands in for the real one, in tests that need no container. It starts a pod
// only once all that the pod needs exists. A pod that can finish then succeeds,
// unless its image has "fail" or "hang" in its name; any other becomes ready, after two
// seconds if its image has "slow" in its name, and never if "unready". The image
// "hang" itself never starts. An image with no registry in its name needs no pull Secret.
type Kubelet struct {
	cluster   *Cluster
	mutex     sync.Mutex
	runs      []Run
	blocked   map[string]string // by namespace: what a Job last waited for
	forgotten sync.Map          // namespaces
}

// A Run is what a pod found when it started.
type Run struct {
	Namespace, Owner string // the owner of a bare pod is the pod
	Account          *core.ServiceAccount
	Env              map[string]string
	Time             time.Time
	rules            []authorization.ResourceRule
}

// May reports whether the pod had a right.
func (r Run) May(verb, resource string) bool {
	return slices.ContainsFunc(r.rules, func(rule authorization.ResourceRule) bool {
		return slices.Contains(rule.Verbs, verb) && slices.Contains(rule.Resources, resource)
	})
}

// Runs returns the starts of an owner's pods, the first one first.
func (k *Kubelet) Runs(namespace, owner string) []Run {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(k.runs), func(r Run) bool { return r.Namespace != namespace || r.Owner != owner })
}

// Blocked tells what a Job of the namespace last had to wait for.
func (k *Kubelet) Blocked(namespace string) string {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.blocked[namespace]
}

// Forget stops trying the pods of a namespace whose test has ended.
func (k *Kubelet) Forget(namespace string) { k.forgotten.Store(namespace, true) }

func (c *Cluster) startKubelet() {
	k := &Kubelet{cluster: c, blocked: map[string]string{}}
	ctx, cancel := context.WithCancel(context.Background())
	c.Kubelet, c.stops = k, append(c.stops, cancel)
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	pods := factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	started, retry := map[types.UID]bool{}, map[types.UID]time.Time{}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		all, _ := pods.List(labels.Everything()) // from memory
		for _, pod := range all {
			if _, forgotten := k.forgotten.Load(pod.Namespace); !forgotten && !started[pod.UID] && time.Now().After(retry[pod.UID]) && pod.DeletionTimestamp == nil {
				started[pod.UID], retry[pod.UID] = k.start(ctx, pod), time.Now().Add(time.Second)
			}
		}
	}, 20*time.Millisecond)
}

func (k *Kubelet) start(ctx context.Context, pod *core.Pod) bool {
	run, err := k.prepare(ctx, pod)
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if err != nil {
		if pod.Spec.RestartPolicy != core.RestartPolicyAlways {
			k.blocked[pod.Namespace] = err.Error()
		}
		k.complain(ctx, pod, err)
		return false
	}
	if image := pod.Spec.Containers[0].Image; image == "hang" || strings.Contains(image, "unready") || strings.Contains(image, "slow") && time.Since(pod.CreationTimestamp.Time) < 2*time.Second {
		return false
	}
	status := `{"phase": "Succeeded"}`
	switch image := pod.Spec.Containers[0].Image; {
	case pod.Spec.RestartPolicy == core.RestartPolicyAlways || strings.Contains(image, "hang"):
		status = `{"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}`
	case strings.Contains(image, "fail"):
		status = `{"phase": "Failed"}`
	}
	run.Time = time.Now()
	_, err = k.cluster.Client.CoreV1().Pods(pod.Namespace).
		Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"status": {"containerStatuses": null, `+status[1:]+`}`), metav1.PatchOptions{}, "status")
	if err == nil {
		k.runs = append(k.runs, run)
	}
	return err == nil
}

// complain shows why a pod cannot start.
func (k *Kubelet) complain(ctx context.Context, pod *core.Pod, reason error) {
	waiting := &core.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: reason.Error()}
	if statuses := pod.Status.ContainerStatuses; len(statuses) > 0 && reflect.DeepEqual(statuses[0].State.Waiting, waiting) {
		return
	}
	pod = pod.DeepCopy()
	pod.Status.ContainerStatuses = []core.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: core.ContainerState{Waiting: waiting}}}
	_, _ = k.cluster.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	_, _ = k.cluster.Client.CoreV1().Events(pod.Namespace).Create(ctx, &core.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: string(pod.UID)},
		InvolvedObject: core.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           core.EventTypeWarning, Reason: "Failed", Message: "Error: " + reason.Error(),
	}, metav1.CreateOptions{})
}

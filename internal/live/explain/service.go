package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// These are for a Service that leads nowhere, though every pod may be ready.
var (
	_ = register(&Kind{
		Reason: "selects-nothing", Says: "selects no pod", Rank: blocked,
		Warning: true, Explains: true, About: only(kube.Service), InObject: (*look).selectsNothing,
	})
	_ = register(&Kind{
		Reason: "target-port", Says: "leads to a port that no pod declares", Rank: blocked,
		Warning: true, Explains: true, About: only(kube.Service), InObject: (*look).undeclaredPort,
	})
)

// selected returns a Service and its pods. If it has no selector, or those cannot be read, it returns nil.
func (l *look) selected(live *kube.Object) (*core.Service, []*core.Pod) {
	service := kube.As[core.Service](live)
	if len(service.Spec.Selector) == 0 || service.Spec.Type == core.ServiceTypeExternalName {
		return nil, nil
	}
	objects, err := l.listIfAllowed(kube.Query{Type: kube.Pod, Namespace: service.Namespace, Labels: labels.Set(service.Spec.Selector).String()})
	if err != nil {
		return nil, nil
	}
	var pods []*core.Pod
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			pods = append(pods, kube.As[core.Pod](object))
		}
	}
	return service, pods
}

func (l *look) selectsNothing(live *kube.Object) []Cause {
	service, pods := l.selected(live)
	if service == nil || len(pods) > 0 {
		return nil
	}
	selector := labels.Set(service.Spec.Selector)
	found := cause("no pod has the labels %s", selector)
	for _, n := range l.Chart.Nodes {
		given := l.podLabelsOf(n)
		if len(given) > 0 && selector.AsSelector().Matches(given) { // it is scaled to nothing, or has a cause of its own
			return nil
		}
		maps.DeleteFunc(given, func(key, _ string) bool { return !selector.Has(key) })
		const mostLines = 4
		if len(given) == len(selector) && len(found.Detail) < mostLines {
			found = found.and("The pods of %s have %s.", n, given)
		}
	}
	return one(found)
}

// podLabelsOf returns the labels that a workload of the chart gives its pods: as the cluster has it, or else as the chart does.
func (l *look) podLabelsOf(n *graph.Node) labels.Set {
	if len(n.Pods) == 0 || len(n.Pods[0].Spec) == 0 {
		return nil
	}
	spec := n.Pods[0].Spec
	field := slices.Concat(spec[:len(spec)-1], []string{"metadata", "labels"})
	if live, _ := l.fetch(Await(n, "").Ref); live != nil {
		given, _, _ := unstructured.NestedStringMap(live.Object, field...)
		return given
	}
	return n.Get(field...).TextMap()
}

func (l *look) undeclaredPort(live *kube.Object) []Cause {
	service, pods := l.selected(live)
	if len(pods) == 0 {
		return nil
	}
	var names, numbers []string
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			for _, port := range container.Ports {
				names, numbers = append(names, port.Name), append(numbers, fmt.Sprint(port.ContainerPort))
			}
		}
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	for _, port := range service.Spec.Ports {
		switch target := port.TargetPort.String(); {
		case port.TargetPort.Type == intstr.String && !slices.Contains(names, target):
			return one(cause("its port %d leads to the port named %s, and no container of its pods has one of that name", port.Port, target))
		case port.TargetPort.Type == intstr.Int && len(numbers) > 0 && !slices.Contains(numbers, target): // a pod need not declare any
			return one(cause("its port %d leads to port %s, and its pods declare only %s", port.Port, target, strings.Join(numbers, ", ")))
		}
	}
	return nil
}

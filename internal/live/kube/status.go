package kube

import (
	"cmp"
	"slices"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Unready tells what an object lacks before its pods work, or is "". For when Helm stops waiting, see the package ready.
func Unready(live *Object) string {
	result, err := status.Compute(live)
	if err != nil {
		return err.Error()
	} else if result.Status == status.CurrentStatus {
		return ""
	}
	return cmp.Or(result.Message, "its status is "+result.Status.String())
}

// Containers returns the statuses of a pod's init containers, and then of its others.
func Containers(pod *core.Pod) []core.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// IsRunning reports whether a container of the pod runs now.
func IsRunning(pod *core.Pod) bool {
	return slices.ContainsFunc(Containers(pod), func(c core.ContainerStatus) bool { return c.State.Running != nil })
}

// IsReady reports whether a pod is.
func IsReady(pod *core.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c core.PodCondition) bool {
		return c.Type == core.PodReady && c.Status == core.ConditionTrue
	})
}

// HasStarted reports whether a container of the pod has ever run, and so may have a log.
func HasStarted(pod *core.Pod) bool {
	return pod.Status.Phase != core.PodPending && pod.Status.Phase != "" || slices.ContainsFunc(Containers(pod), func(c core.ContainerStatus) bool {
		return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil || c.RestartCount > 0
	})
}

// JobCondition returns the first of some conditions that is true of a Job, or nil.
func JobCondition(job *batch.Job, kinds ...batch.JobConditionType) *batch.JobCondition {
	for _, c := range job.Status.Conditions {
		if c.Status == core.ConditionTrue && slices.Contains(kinds, c.Type) {
			return &c
		}
	}
	return nil
}

// HasAddress reports whether a Service is no load balancer, or one that can be reached. Helm 3 waits for that, and Helm 4 does not.
func HasAddress(live *Object) bool {
	service := As[core.Service](live)
	return service.Spec.Type != core.ServiceTypeLoadBalancer || len(service.Spec.ExternalIPs)+len(service.Status.LoadBalancer.Ingress) > 0
}

// ConditionOf returns an object's condition of a type, which is zero if it has none.
func ConditionOf(live *Object, kind string) status.BasicCondition {
	for _, c := range As[status.ObjWithConditions](live).Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return status.BasicCondition{}
}

package explain

import (
	"cmp"
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Container is one run of one container of a pod.
type Container struct {
	Pod    *core.Pod
	Status core.ContainerStatus
	// Previous is set if the run that matters is the one before the current.
	Previous bool

	spec core.Container
	init bool
}

func containersOf(pod *core.Pod) []*Container {
	specs := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	var containers []*Container
	for i, status := range kube.Containers(pod) {
		c := &Container{Pod: pod, Status: status, init: i < len(pod.Status.InitContainerStatuses)}
		if at := slices.IndexFunc(specs, func(spec core.Container) bool { return spec.Name == status.Name }); at >= 0 {
			c.spec = specs[at]
		}
		containers = append(containers, c)
	}
	return containers
}

func (c *Container) String() string {
	if c.init {
		return "init container " + c.Status.Name
	}
	return "container " + c.Status.Name
}

// isSidecar reports whether it is an init container that runs beside the others.
func (c *Container) isSidecar() bool { return c.init && c.spec.RestartPolicy != nil }

// wasDismissed reports whether it is a sidecar that the kubelet has stopped because the pod's work is over.
func (c *Container) wasDismissed() bool {
	if !c.isSidecar() || c.Pod.Spec.RestartPolicy == core.RestartPolicyAlways {
		return false
	}
	goesOn := func(status core.ContainerStatus) bool { return status.State.Terminated == nil }
	return c.Pod.Status.Phase == core.PodFailed || !slices.ContainsFunc(c.Pod.Status.ContainerStatuses, goesOn)
}

// outlasts reports whether it has been in trouble longer than another. Either may be nil.
func (c *Container) outlasts(other *Container) bool {
	if c == nil || other == nil {
		return false
	}
	restarts := cmp.Compare(c.Status.RestartCount, other.Status.RestartCount)
	return cmp.Or(restarts, c.Pod.CreationTimestamp.Compare(other.Pod.CreationTimestamp.Time)) > 0
}

// waitsFor returns the kubelet's message if the container waits for one of the reasons.
func (c *Container) waitsFor(reasons ...string) (message string, waits bool) {
	if waiting := c.Status.State.Waiting; waiting != nil && slices.Contains(reasons, waiting.Reason) {
		return waiting.Message, true
	}
	return "", false
}

// isMeantToEnd reports whether the container does a job, and does not serve.
func (l *look) isMeantToEnd(c *Container) bool { return (c.init && !c.isSidecar()) || l.awaited.Ends() }

// badEnd returns how a container has ended, if it does not run or has not been ready since, and that run. Else it returns nil.
func (l *look) badEnd(c *Container) (*core.ContainerStateTerminated, *Container) {
	run, end := *c, c.Status.State.Terminated
	betweenTries := l.awaited.Ends() && c.Status.State.Running == nil
	if end == nil && (!c.Status.Ready || betweenTries) {
		end, run.Previous = c.Status.LastTerminationState.Terminated, true
	}
	if end == nil || (end.ExitCode == 0 && l.isMeantToEnd(c)) || c.wasDismissed() {
		return nil, nil
	}
	return end, &run
}

package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This file gets from a pod to what holds it up. It goes by the pod's status, and turns to a warning
// event only for a step at which the status shows it stuck. So a warning that blocks nothing is no cause.

// A container is one run of one container of a pod.
type container struct {
	pod    *core.Pod
	status core.ContainerStatus
	// previous is set if the run that matters is the one before the current.
	previous bool
}

func (c *container) outranks(other *container) bool {
	return other != nil && cmp.Or(int(c.status.RestartCount-other.status.RestartCount), c.pod.CreationTimestamp.Compare(other.pod.CreationTimestamp.Time)) > 0
}

func (x *examiner) ofPods(s *subject, pods []*core.Pod) []Cause {
	var causes []Cause
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil || pod.Status.Phase == core.PodSucceeded {
			continue
		}
		if c, stuck := x.pod(s, pod); stuck {
			if pod.CreationTimestamp.Time.Before(x.since()) { // this revision may be about to cure it
				c.outlook = mayPass
			}
			_ = x.learnSecretsOf(pod, "") // whatever quotes the pod asks again, and holds back if this fails
			causes = append(causes, c)
		}
	}
	causes = merge(causes)
	for i, c := range causes {
		if c.Reason == Exited && s.awaitsEnd() { // a Job tries again in new pods
			causes[i].Detail[0] += times(c.Pods + int(c.container.status.RestartCount) - map[bool]int{true: 1}[c.container.status.State.Running != nil])
		}
	}
	return causes
}

func (x *examiner) pod(s *subject, pod *core.Pod) (Cause, bool) {
	if pod.Status.Phase == core.PodFailed && pod.Status.Reason != "" {
		c := Cause{Reason: Evicted, key: pod.Status.Reason, Detail: []string{fmt.Sprintf("its node has ended the pod (%s): %s", pod.Status.Reason, pod.Status.Message)}}
		return c, true
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == core.PodScheduled && c.Status == core.ConditionFalse {
			return x.unscheduled(s, pod, c.Message)
		}
	}
	var running *Cause
	for i, status := range kube.Containers(pod) {
		name, init := "container "+status.Name, i < len(pod.Status.InitContainerStatuses)
		if init {
			name = "init " + name
		}
		sidecar := init && slices.ContainsFunc(pod.Spec.InitContainers, func(c core.Container) bool { return c.Name == status.Name && c.RestartPolicy != nil })
		if c, stuck := x.stopped(s, &container{pod: pod, status: status}, name, (init && !sidecar) || s.awaitsEnd()); stuck {
			return c, true
		} else if status.State.Running == nil || running != nil {
			continue
		}
		if e := x.failingProbe(pod, status); e != nil {
			return Cause{Reason: Probe, key: name, Detail: []string{name + ": " + x.unlessSecret(pod, e.Message, "a probe fails")}, container: &container{pod: pod, status: status}}, true
		} else if !sidecar && (init || s.awaitsEnd()) {
			running = &Cause{Reason: Running, key: name, Detail: []string{name + " has not ended"}, container: &container{pod: pod, status: status}}
		}
	}
	if running != nil {
		return *running, true
	} else if pod.Status.Phase == core.PodPending && pod.Spec.NodeName != "" {
		return x.unmounted(s, pod)
	}
	return Cause{}, false
}

func (x *examiner) unscheduled(s *subject, pod *core.Pod, message string) (Cause, bool) {
	for _, volume := range pod.Spec.Volumes {
		name := pod.Name + "-" + volume.Name
		if volume.PersistentVolumeClaim != nil {
			name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		if claim := x.get(kube.Claim.Named(pod.Namespace, name)); claim != nil {
			if causes := x.claim(claim); len(causes) > 0 {
				return causes[0], true
			}
		} else if quoted(message, "persistentvolumeclaim") == name {
			return x.missing(s, "PersistentVolumeClaim", name, ""), true
		}
	}
	message, _, _ = strings.Cut(message, " preemption:")
	return Cause{Reason: Unschedulable, Detail: []string{"no node takes its pod: " + strings.TrimSuffix(message, " no new claims to deallocate,")}}, true
}

// stopped is for a container that does not run, or has not since it last crashed been ready. ends is set if it is meant to end.
func (x *examiner) stopped(s *subject, c *container, name string, ends bool) (Cause, bool) {
	status := c.status
	if waiting := status.State.Waiting; waiting != nil {
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed":
			return x.unpulled(c, waiting), true
		case "CreateContainerConfigError", "CreateContainerError", "PostStartHookError":
			if cause, found := x.missingIn(s, waiting.Message); found {
				return cause, true
			}
			message, _, _ := strings.Cut(waiting.Message, " (pod: ")
			return Cause{Reason: CannotStart, key: name, Detail: []string{"the kubelet refuses " + name + ": " + x.unlessSecret(c.pod, message, waiting.Reason)}, outlook: needsPerson}, true
		}
	}
	end := status.State.Terminated
	if end == nil && !status.Ready || end == nil && s.awaitsEnd() && status.State.Running == nil {
		end, c.previous = status.LastTerminationState.Terminated, true
	}
	if end == nil || end.ExitCode == 0 && ends {
		return Cause{}, false
	} else if end.Reason == "StartError" || end.Reason == "ContainerCannotRun" {
		message := strings.TrimSuffix(end.Message, ": unknown")
		if _, rest, found := strings.Cut(message, "unable to start container process: "); found {
			message = rest
		}
		return Cause{Reason: CannotStart, key: name, Detail: []string{name + " cannot be started: " + x.unlessSecret(c.pod, message, end.Reason)}, outlook: needsPerson}, true
	}
	return x.exited(s, c, name, end), true
}

func (x *examiner) exited(s *subject, c *container, name string, end *core.ContainerStateTerminated) Cause {
	cause := Cause{Reason: Exited, key: fmt.Sprint(name, end.ExitCode), Detail: []string{fmt.Sprintf("%s exited with status %d", name, end.ExitCode)}, container: c}
	if end.Reason == "OOMKilled" {
		cause.Detail[0] = name + " ran out of memory, and was killed"
		for _, spec := range slices.Concat(c.pod.Spec.InitContainers, c.pod.Spec.Containers) {
			if limit := spec.Resources.Limits.Memory(); spec.Name == c.status.Name && !limit.IsZero() {
				cause.Detail[0] += " at its limit of " + limit.String()
			}
		}
	}
	if !s.awaitsEnd() { // a Job ends by itself when it has no retries left
		cause.outlook, cause.Detail[0] = needsOthers, cause.Detail[0]+times(int(c.status.RestartCount)+map[bool]int{true: 1}[c.status.State.Running == nil])
		if e := x.warning(c.pod, "Unhealthy"); e != nil && !strings.HasPrefix(e.Message, "Readiness") && !lastSeen(e).Before(end.StartedAt.Time) {
			cause.Detail = append(cause.Detail, "The kubelet has ended it: "+x.unlessSecret(c.pod, e.Message, "a probe fails"))
		}
	}
	// The message may be the end of the log, cut by the kubelet in the middle of a password.
	fromLog := slices.ContainsFunc(slices.Concat(c.pod.Spec.InitContainers, c.pod.Spec.Containers), func(spec core.Container) bool {
		return spec.Name == c.status.Name && spec.TerminationMessagePolicy == core.TerminationMessageFallbackToLogsOnError
	})
	const cutAt = 2048
	if message := strings.TrimSpace(end.Message); message != "" && !fromLog && len(message) < cutAt && x.LogLines > 0 && x.learnSecretsOf(c.pod, message) == nil {
		cause.Detail = append(cause.Detail, "Its last words: "+x.hideLog(message))
	}
	return cause
}

// passingPullErrors are the words of a registry or a kubelet that is only busy.
var passingPullErrors = []string{
	"toomanyrequests", "too many requests", "rate limit", "rate exceeded", "qps exceeded",
	"service unavailable", "bad gateway", "gateway time",
}

func (x *examiner) unpulled(c *container, waiting *core.ContainerStateWaiting) Cause {
	image, why := c.status.Image, waiting.Message
	if _, rest, found := strings.Cut(why, "ErrImagePull: "); found {
		why = rest
	} else if e := x.warning(c.pod, "Failed"); waiting.Reason == "ImagePullBackOff" && e != nil && strings.HasPrefix(e.Message, "Failed to pull") {
		why = e.Message
	}
	if at := strings.LastIndex(why, image+`": `); at >= 0 { // each layer of the runtime names the image again
		why = why[at+len(image+`": `):]
	}
	cause := Cause{Reason: Image, key: image, Detail: []string{"the image " + image + " cannot be pulled: " + why}, outlook: needsPerson}
	if slices.ContainsFunc(passingPullErrors, func(words string) bool { return strings.Contains(strings.ToLower(why), words) }) {
		cause.outlook = mayPass
		return cause
	}
	for _, pull := range c.pod.Spec.ImagePullSecrets {
		if secret, err := x.fetch(kube.Secret.Named(c.pod.Namespace, pull.Name)); secret == nil && err == nil {
			cause.Detail, cause.outlook = append(cause.Detail, "Its pull Secret "+pull.Name+" does not exist."), needsOthers
		}
	}
	return cause
}

func (x *examiner) failingProbe(pod *core.Pod, status core.ContainerStatus) *core.Event {
	if status.Ready {
		return nil
	}
	e := x.warning(pod, "Unhealthy")
	if e == nil || lastSeen(e).Before(status.State.Running.StartedAt.Time) || !strings.Contains(cmp.Or(e.InvolvedObject.FieldPath, "{"+status.Name+"}"), "{"+status.Name+"}") {
		return nil
	}
	return e
}

// unmounted is for a pod on a node whose containers the kubelet has not come to.
func (x *examiner) unmounted(s *subject, pod *core.Pod) (Cause, bool) {
	hasSandbox := slices.ContainsFunc(pod.Status.Conditions, func(c core.PodCondition) bool {
		return c.Type == core.PodReadyToStartContainers && c.Status == core.ConditionTrue
	})
	if hasSandbox || kube.HasStarted(pod) {
		return Cause{}, false
	}
	e := x.warning(pod, "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady")
	if e == nil {
		return Cause{}, false
	} else if cause, found := x.missingIn(s, e.Message); found {
		return cause, true
	}
	return Cause{Reason: Mount, key: e.Reason, Detail: []string{"the kubelet cannot set up its pod: " + e.Message}}, true
}

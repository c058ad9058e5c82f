// Package explain gets from a release that is in trouble to the cause of it. One explainer
// serves the running deploy, `hookorder why` and `check --live`. It only reads.
//
// A subject is something that Helm waits for. There is a file for each kind of link in the
// chain from a subject to its cause: workloads, pods, claims, Secrets and webhooks.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
)

// A Reason is a kind of cause.
type Reason string

// The reasons.
const (
	Address       Reason = "no-address"   // a load balancer has none
	CannotStart   Reason = "cannot-start" // the kubelet or the runtime refuses a container
	Claim         Reason = "unbound-claim"
	Evicted       Reason = "evicted" // or rejected by its node
	Exited        Reason = "exited"
	Failed        Reason = "failed"  // a Job has, and its pods no longer tell why
	Image         Reason = "image"   // cannot be pulled
	Missing       Reason = "missing" // a Secret, ConfigMap or key
	Mount         Reason = "mount"   // a volume or the pod's network cannot be set up
	Probe         Reason = "probe"
	Refused       Reason = "refused" // by the API server, a quota or a webhook
	Running       Reason = "running" // a hook or an init container has not ended
	Unready       Reason = "unready" // by its own status
	Unschedulable Reason = "unschedulable"
)

// A Cause is the end of the chain from one subject. It holds no Secret's value.
type Cause struct {
	Object string      `json:"object"`         // the subject, as Kind/name
	Hook   hooks.Event `json:"hook,omitempty"` // if the subject is one
	Reason Reason      `json:"reason"`
	// Detail is a few lines, the first of which is the cause itself.
	Detail []string `json:"detail"`
	// Pods is how many of the subject's pods have this cause.
	Pods int      `json:"pods,omitempty"`
	Log  []string `json:"log,omitempty"`

	// key is the same for one cause, whichever pod has it and however often.
	key     string
	subject *subject
	// failed is set once the subject will not try again.
	failed  bool
	outlook outlook
	// container is where the log is, if there is one.
	container *container
	// related are other objects of the release that have a part in it.
	related []string
}

// An outlook tells whether a cause can go away without a person.
type outlook int

const (
	mayPass outlook = iota
	// needsOthers is for a crash or a missing Secret, which another part of the release may cure once it has started.
	needsOthers
	needsPerson
)

// Subject returns the object in trouble.
func (c Cause) Subject() kube.Ref { return c.subject.ref }

// Headline says which object is in which kind of trouble.
func (c Cause) Headline() string {
	title := c.Object
	if c.Hook != "" {
		title += " (" + string(c.Hook) + " hook)"
	}
	switch {
	case c.failed:
		title += " failed"
	case c.Reason == Running && c.Hook != "":
		title += " is still running"
	case c.Reason == Exited && c.subject.awaitsEnd():
		title += " has failed, and is tried again"
	case slices.Contains([]Reason{Exited, Probe, Running, Address, Unready}, c.Reason):
		title += " is not ready"
	case c.Reason == Refused && c.subject.ref.Type == kube.Kind{}:
		title += " was refused"
	default:
		title += " cannot start"
	}
	if c.Pods > 1 && !c.subject.awaitsEnd() {
		title += fmt.Sprintf(" (%d pods)", c.Pods)
	}
	return title
}

// Lines returns the cause as a message.
func (c Cause) Lines() []string {
	lines := append([]string{c.Headline()}, c.Detail...)
	for _, line := range c.Log {
		lines = append(lines, "| "+line)
	}
	return lines
}

// A Setting is what an explainer is given.
type Setting struct {
	Cluster *kube.Reader
	// Mask gains the values of each Secret that the explainer comes across.
	Mask *mask.Mask
	// Options returns those with which `check` judges a release.
	Options func(release, namespace string) engine.Options
	// Command has the flags with which the user reaches the cluster.
	Command  helm.Command
	LogLines int
}

// DefaultLogLines is how much of a log is shown unless the user says otherwise.
const DefaultLogLines = 20

func times(n int) string {
	switch n {
	case 1:
		return ""
	case 2:
		return ", twice"
	}
	return fmt.Sprintf(", %d times", n)
}

// some words the first few of many names.
func some(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

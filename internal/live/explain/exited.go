package explain

import (
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"
)

var _ = register(&Kind{
	Reason:      "exited",
	Says:        notReady,
	Rank:        crashed,
	Crash:       true,
	Rules:       []string{"late-dependency", "missing-right", "subject-namespace", "late-service", "wait-deadlock"},
	InContainer: (*look).exited,
})

func (l *look) exited(c *Container) []Cause {
	end, run := l.badEnd(c)
	if end == nil {
		return nil
	}
	found := howItEnded(c, end)
	found.Key, found.Container = fmt.Sprint(c, end.ExitCode), run
	if !l.awaited.Ends() { // a Job ends by itself when it has no retries left
		found.Passes = ByOthers
		found = l.withKillingProbe(found, c, end)
	}
	if end.ExitCode == 0 && len(found.Detail) == 1 {
		found = found.and("Its command does not keep running, so the kubelet starts it again and again.")
	}
	found.Detail = append(found.Detail, lastWords(c, end)...)
	return one(found)
}

func howItEnded(c *Container, end *core.ContainerStateTerminated) Cause {
	switch limit := c.spec.Resources.Limits.Memory(); {
	case end.Reason != "OOMKilled":
		return cause("%s exited with status %d", c, end.ExitCode)
	case limit.IsZero():
		return cause("%s ran out of memory, and was killed", c)
	default:
		return cause("%s ran out of memory, and was killed at its limit of %s", c, limit)
	}
}

// lastWords returns a container's termination message, unless that may be the end of the log, which the kubelet cuts in the middle of a password.
func lastWords(c *Container, end *core.ContainerStateTerminated) []Line {
	const cutAt = 2048
	message := strings.TrimSpace(end.Message)
	if message == "" || len(message) >= cutAt || c.spec.TerminationMessagePolicy == core.TerminationMessageFallbackToLogsOnError {
		return nil
	}
	return []Line{{Text: "Its last words", Quote: message, FromLog: true}}
}

// tries tells how often a container has crashed. A Job tries again in new pods.
func (l *look) tries(c Cause) string {
	crashes := int(c.Container.Status.RestartCount)
	if c.Container.Status.State.Running == nil {
		crashes++
	}
	if l.awaited.Ends() {
		crashes += c.Pods - 1
	}
	switch {
	case crashes < 2:
		return ""
	case crashes == 2:
		return ", twice"
	}
	return fmt.Sprintf(", %d times", crashes)
}

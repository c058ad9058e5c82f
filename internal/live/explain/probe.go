package explain

import (
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
)

var _ = register(&Kind{
	Reason:      "probe",
	Says:        notReady,
	Rank:        failsProbe,
	Usual:       true,
	Rules:       []string{"wait-deadlock"},
	InContainer: (*look).failsProbe,
})

func (l *look) failsProbe(c *Container) []Cause {
	running := c.Status.State.Running
	if running == nil || c.Status.Ready {
		return nil
	}
	e := l.probeWarning(c, running.StartedAt.Time, "Readiness", "Startup", "Liveness")
	if e == nil {
		return nil
	}
	found := cause("%s fails a probe", c).quoting(e.Message)
	found.Key, found.Container = c.String(), c
	return one(found)
}

// probeWarning returns the latest failure of one of a container's probes since some time, or nil.
func (l *look) probeWarning(c *Container, since time.Time, probes ...string) *core.Event {
	return latest(l.allWarnings(c.Pod.Namespace).owned[c.Pod.UID], func(e *core.Event) bool {
		probe, _, _ := strings.Cut(e.Message, " ")
		field := e.InvolvedObject.FieldPath
		ofContainer := field == "" || strings.Contains(field, "{"+c.Status.Name+"}")
		return e.Reason == "Unhealthy" && ofContainer && slices.Contains(probes, probe) && !lastSeen(e).Before(since)
	})
}

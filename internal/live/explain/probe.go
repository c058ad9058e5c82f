package explain

import (
	"cmp"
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

// The probes, as the kubelet's events name them.
const (
	startup   = "Startup"
	liveness  = "Liveness"
	readiness = "Readiness"
)

func (c *Container) probe(name string) *core.Probe {
	return map[string]*core.Probe{startup: c.spec.StartupProbe, liveness: c.spec.LivenessProbe, readiness: c.spec.ReadinessProbe}[name]
}

func (l *look) failsProbe(c *Container) []Cause {
	running := c.Status.State.Running
	if running == nil || c.Status.Ready {
		return nil
	}
	awaitedProbe := readiness
	if c.probe(startup) != nil && (c.Status.Started == nil || !*c.Status.Started) {
		awaitedProbe = startup
	}
	var found Cause
	// A liveness probe that fails is about to end the container, which matters more.
	if e := l.probeWarning(c, running.StartedAt.Time, liveness); e != nil {
		found = withAsk(cause("%s fails its liveness probe", c).quoting(e.Message), c.probe(liveness))
	} else if e := l.probeWarning(c, running.StartedAt.Time, awaitedProbe); e != nil {
		found = withAsk(cause("%s fails its %s probe", c, strings.ToLower(awaitedProbe)).quoting(e.Message), c.probe(awaitedProbe))
		found.Quiet = awaitedProbe == startup // which is meant to fail for a while
	} else if c.probe(awaitedProbe) != nil { // it may be too early, or the events may have expired
		found = withAsk(cause("%s runs, and has not passed its %s probe", c, strings.ToLower(awaitedProbe)), c.probe(awaitedProbe))
		found.Quiet = true
	} else {
		return nil
	}
	found.Key, found.Container = c.String(), c
	return one(found)
}

// withKillingProbe adds to a container's end the probe for which the kubelet has ended it, if there is one.
func (l *look) withKillingProbe(found Cause, c *Container, end *core.ContainerStateTerminated) Cause {
	const sigkill, sigterm = 128 + 9, 128 + 15
	signalled := end.Reason != "OOMKilled" && (end.ExitCode == sigkill || end.ExitCode == sigterm)
	since := end.StartedAt.Time
	if signalled { // the kubelet throttles events that repeat, so the last may be of an earlier run
		since = time.Time{}
	}
	if e := l.probeWarning(c, since, liveness, startup); e != nil {
		name, _, _ := strings.Cut(e.Message, " ")
		found = withAsk(found.and("The kubelet has ended it").quoting(e.Message), c.probe(name))
		return found.Then("If it needs longer to start, give it a startupProbe that allows for that.")
	}
	if probe := cmp.Or(c.probe(liveness), c.probe(startup)); signalled && probe != nil {
		return withAsk(found.and("A signal has ended it, as when it fails its liveness or startup probe."), probe)
	}
	return found
}

// withAsk adds what a probe asks of its container.
func withAsk(found Cause, probe *core.Probe) Cause {
	switch {
	case probe == nil:
	case probe.Exec != nil:
		return found.and("The probe runs a command").quoting(strings.Join(probe.Exec.Command, " "))
	case probe.HTTPGet != nil:
		return found.and("The probe asks port %s for a page", &probe.HTTPGet.Port).quoting(probe.HTTPGet.Path)
	case probe.TCPSocket != nil:
		return found.and("The probe connects to port %s.", &probe.TCPSocket.Port)
	case probe.GRPC != nil:
		return found.and("The probe asks gRPC's health service at port %d.", probe.GRPC.Port)
	}
	return found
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

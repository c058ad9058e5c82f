package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// progressInterval is how often a long wait shows that it is still one.
const progressInterval = 10 * time.Second

// A runStatus is what matters of a live Job or Pod.
type runStatus struct {
	Metadata struct {
		Namespace           string
		Labels, Annotations map[string]string
	}
	Status struct {
		Phase, Reason, Message string
		Conditions             []struct{ Type, Status, Reason, Message string }
	}
}

// couldBe reports whether an earlier apply of n could have made the live object.
func (r runStatus) couldBe(n *graph.Node) bool {
	_, staged := n.Annotation(timeline.StageAnnotation)
	return r.Metadata.Labels["marketplace.cloud.google.com/deployer"] == "" && (!staged || r.Metadata.Annotations[timeline.StageAnnotation] != "")
}

// outcome tells whether the run is over and, if it failed, why.
func (r runStatus) outcome() (finished bool, failure string) {
	for _, c := range r.Status.Conditions {
		if c.Status == "True" && c.Type == "Complete" {
			return true, ""
		}
		if c.Status == "True" && c.Type == "Failed" {
			return true, c.Reason + ": " + c.Message
		}
	}
	if r.Status.Phase == "Failed" {
		return true, strings.TrimSpace("phase Failed " + r.Status.Reason + " " + r.Status.Message)
	}
	return r.Status.Phase == "Succeeded", ""
}

// A verdict is the end of one Job.
type verdict struct {
	job *graph.Node
	err error
}

// watches follow the Jobs of a stage.
type watches struct {
	pending  []*graph.Node
	verdicts chan verdict
	stop     func()
}

func (a Applier) watchAll(ctx context.Context, jobs []*graph.Node) *watches {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	w := &watches{pending: jobs, verdicts: make(chan verdict, len(jobs)), stop: func() { cancel(); group.Wait() }}
	for _, job := range jobs {
		group.Go(func() { w.verdicts <- verdict{job, a.follow(ctx, job)} })
	}
	return w
}

// follow returns when the Job has ended. A watch that breaks is started again until the
// stage's time is up: the API server ends watches at will, and may itself be away for long.
func (a Applier) follow(ctx context.Context, job *graph.Node) error {
	const maxRefusals = 10 // an API server that is starting refuses everyone for a moment
	for refusals := 0; ; {
		var finished bool
		var failure string
		err := a.Kubectl.watch(ctx, job, func(deleted bool, live runStatus) bool {
			refusals = 0
			if finished, failure = live.outcome(); deleted && !finished {
				finished, failure = true, "it was deleted before it finished"
			}
			return !finished
		})
		switch {
		case finished && failure != "":
			return fmt.Errorf("%s failed: %s", job, failure)
		case finished:
			return nil
		case err != nil && strings.Contains(err.Error(), "(Forbidden)"):
			if refusals++; refusals == maxRefusals {
				return fmt.Errorf("watching %s: %w", job, err)
			}
		}
		if !pause(ctx) {
			return fmt.Errorf("interrupted while waiting for %s", job)
		}
	}
}

func (a Applier) wait(ctx context.Context, w *watches, succeeded map[*graph.Node]bool) error {
	start, deadline := time.Now(), time.After(a.Timeout)
	tick := time.NewTicker(progressInterval)
	defer tick.Stop()
	for _, job := range w.pending {
		a.Progress("waiting for " + awaitedName(job))
	}
	for len(w.pending) > 0 {
		select {
		case v := <-w.verdicts:
			if v.err != nil {
				return v.err
			}
			succeeded[v.job] = true
			w.pending = slices.DeleteFunc(w.pending, func(n *graph.Node) bool { return n == v.job })
			a.Progress(v.job.String() + " succeeded")
		case <-tick.C:
			a.Progress(fmt.Sprintf("still waiting after %s for %s", time.Since(start).Round(time.Second), a.describe(ctx, w.pending)))
		case <-deadline:
			return fmt.Errorf("timed out after %s waiting for %s", a.Timeout, a.describe(ctx, w.pending))
		}
	}
	return nil
}

func awaitedName(job *graph.Node) string {
	if timeline.Suspended(job) {
		return job.String() + ", which is suspended until someone sets spec.suspend to false"
	}
	return job.String()
}

// describe names the Jobs, each with the cluster's last warning about it.
func (a Applier) describe(ctx context.Context, jobs []*graph.Node) string {
	names := make([]string, len(jobs))
	for i, job := range jobs {
		names[i] = awaitedName(job)
		if warning := a.Kubectl.lastWarning(ctx, job); warning != "" {
			names[i] += " (" + warning + ")"
		}
	}
	return strings.Join(names, ", ")
}

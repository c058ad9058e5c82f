package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// progressInterval is how often a long wait shows that it is still one.
const progressInterval = 10 * time.Second

// couldBe reports whether an earlier apply of n could have made a live object.
func couldBe(live *kube.Object, n *graph.Node) bool {
	_, staged := n.Annotation(timeline.StageAnnotation)
	isDeployer := live.GetLabels()["marketplace.cloud.google.com/deployer"] != ""
	return !isDeployer && (!staged || live.GetAnnotations()[timeline.StageAnnotation] != "")
}

// outcome tells whether a Job or a Pod has ended and, if it has failed, why.
func outcome(live *kube.Object) (finished bool, failure string) {
	if failed := kube.ConditionOf(live, "Failed"); failed.Status == "True" {
		return true, failed.Reason + ": " + failed.Message
	}
	phase := kube.Text(live, "status", "phase")
	if phase == "Failed" {
		return true, strings.TrimSpace("phase Failed " + kube.Text(live, "status", "reason") + " " + kube.Text(live, "status", "message"))
	}
	return phase == "Succeeded" || kube.ConditionOf(live, "Complete").Status == "True", ""
}

// A verdict is the end of one Job.
type verdict struct {
	job *graph.Node
	err error
}

// follow returns when the Job has ended. A watch that breaks is started again until the
// stage's time is up: the API server ends watches at will, and may itself be away for long.
func (a Applier) follow(ctx context.Context, job *graph.Node) error {
	const maxRefusals = 10 // an API server that is starting refuses everyone for a moment
	for refusals := 0; ; {
		var finished bool
		var failure string
		err := a.Kubectl.watch(ctx, job, func(deleted bool, live *kube.Object) bool {
			refusals = 0
			if finished, failure = outcome(live); deleted && !finished {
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
		if !kube.Sleep(ctx, retryPause) {
			return fmt.Errorf("interrupted while waiting for %s", job)
		}
	}
}

func (a Applier) wait(ctx context.Context, pending []*graph.Node, verdicts <-chan verdict, succeeded map[*graph.Node]bool) error {
	start, deadline := time.Now(), time.After(a.Timeout)
	tick := time.NewTicker(progressInterval)
	defer tick.Stop()
	for _, job := range pending {
		a.Progress("waiting for " + awaitedName(job))
	}
	for len(pending) > 0 {
		select {
		case v := <-verdicts:
			if v.err != nil {
				return v.err
			}
			succeeded[v.job] = true
			pending = slices.DeleteFunc(pending, func(n *graph.Node) bool { return n == v.job })
			a.Progress(v.job.String() + " succeeded")
		case <-tick.C:
			a.Progress(fmt.Sprintf("still waiting after %s for %s", time.Since(start).Round(time.Second), a.describe(ctx, pending)))
		case <-deadline:
			return fmt.Errorf("timed out after %s waiting for %s", a.Timeout, a.describe(ctx, pending))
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

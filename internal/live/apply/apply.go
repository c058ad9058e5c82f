// Package apply gives the stages of the marketplace target their meaning: it
// applies them one by one with the user's kubectl, and waits for their Jobs.
package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// cleanupTimeout bounds what is still done after a failure or an interrupt.
const cleanupTimeout = time.Minute

// pollInterval is how often kubectl is asked for what cannot be watched.
const pollInterval = 200 * time.Millisecond

// A Rollout is a stream, cut into stages.
type Rollout struct {
	stages      map[int][]*graph.Node
	deleteAfter map[*graph.Node]int
	objects     []*manifest.Object
	Tests       []*manifest.Object // test hooks, which are not applied
}

// NewRollout checks the whole stream, so that bad input changes nothing in the cluster.
func NewRollout(stream *manifest.Stream) (*Rollout, error) {
	p := &Rollout{stages: map[int][]*graph.Node{}, deleteAfter: map[*graph.Node]int{}, objects: stream.Objects}
	chart := timeline.NewHelm(stream.Objects, graph.Options{})
	for _, n := range chart.Nodes {
		if hook := chart.Hook(n); slices.Equal(hook.Events, []hooks.Event{hooks.Test}) {
			p.Tests = append(p.Tests, n.Object)
			continue
		} else if !hook.Ordinary() && !n.Flagged(timeline.SkipAnnotation) {
			return nil, fmt.Errorf("%s is a %s hook: pass the manifests through `hookorder --target marketplace` first", n, hooks.Join(hook.Events...))
		}
		stage, err := timeline.Stage(n.Object, timeline.OrdinaryStage)
		if err != nil {
			return nil, err
		}
		if p.deleteAfter[n], err = timeline.DeleteAfter(n.Object); err != nil {
			return nil, err
		}
		if prefix := n.DisplayName(); n.Name == "" && prefix != "" { // kubectl apply takes no generateName
			const suffix, maxPrefix = 5, 58
			n.Set(manifest.Path{"metadata", "name"}, manifest.Text(prefix[:min(len(prefix), maxPrefix)]+strings.ToLower(rand.Text()[:suffix])))
		}
		p.stages[stage] = append(p.stages[stage], n)
	}
	if len(p.stages) == 0 {
		return nil, errors.New("no objects to apply")
	}
	return p, nil
}

// An Applier applies rollouts.
type Applier struct {
	Kubectl  *Kubectl
	Timeout  time.Duration     // for the Jobs of each stage
	Progress func(line string) // is never called concurrently
	LogLines int
}

// Run applies the stages in order, and stops at the first failure, whose causes it returns. Temporary
// objects are deleted either way, but a Job that has not succeeded stays, for its logs.
func (a Applier) Run(ctx context.Context, p *Rollout) (causes []explain.Cause, err error) {
	a.Kubectl.patience = a.Timeout
	var temporary []*graph.Node
	succeeded := map[*graph.Node]bool{}
	remove := func(ctx context.Context, through int) error {
		var due, later []*graph.Node
		for _, n := range slices.Backward(temporary) {
			if p.deleteAfter[n] > through {
				later = append(later, n)
			} else if !timeline.HoldsStage(n) && !n.Is(graph.Job) || succeeded[n] {
				due = append(due, n)
			}
		}
		if err := a.Kubectl.delete(ctx, due); err != nil {
			return err // they stay listed, for the last attempt
		}
		slices.Reverse(later)
		temporary = later
		return nil
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		err = errors.Join(err, remove(ctx, timeline.Never))
	}()

	for i, stage := range slices.Sorted(maps.Keys(p.stages)) {
		nodes := p.stages[stage]
		a.Progress(fmt.Sprintf("stage %d (%d of %d)", stage, i+1, len(p.stages)))
		if a.Kubectl.dryRun {
			if err := a.Kubectl.apply(ctx, nodes); err != nil {
				return nil, err
			}
			continue
		}
		if err := a.clearEarlierRuns(ctx, nodes); err != nil {
			return nil, fmt.Errorf("stage %d: %w", stage, err)
		}
		for _, n := range nodes {
			if p.deleteAfter[n] != timeline.Never {
				temporary = append(temporary, n)
			}
		}
		if err := a.runStage(ctx, nodes, succeeded); err != nil {
			return a.explain(ctx, p, nodes, succeeded), fmt.Errorf("stage %d: %w", stage, err)
		}
		if err := remove(ctx, stage); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (a Applier) runStage(ctx context.Context, nodes []*graph.Node, succeeded map[*graph.Node]bool) error {
	if err := a.define(ctx, nodes); err != nil {
		return err
	}
	// The watches start first: a Job may delete itself as soon as it has finished.
	jobs := slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return !timeline.HoldsStage(n) })
	verdicts := make(chan verdict, len(jobs))
	var watches sync.WaitGroup
	defer watches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, job := range jobs {
		watches.Go(func() { verdicts <- verdict{job, a.follow(ctx, job)} })
	}
	if err := a.Kubectl.apply(ctx, nodes); err != nil {
		return err
	}
	return a.wait(ctx, jobs, verdicts, succeeded)
}

// define applies the CRDs of a stage's custom resources that the stage holds too,
// and waits until the API server serves them all.
func (a Applier) define(ctx context.Context, nodes []*graph.Node) error {
	var all, own []*graph.Node
	for _, n := range nodes {
		if ref, ok := n.Definition(); ok && !slices.Contains(all, ref.To.Nodes[0]) {
			if all = append(all, ref.To.Nodes[0]); slices.Contains(nodes, ref.To.Nodes[0]) {
				own = append(own, ref.To.Nodes[0])
			}
		}
	}
	if len(own) > 0 {
		if err := a.Kubectl.apply(ctx, own); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	for _, crd := range all {
		for !a.Kubectl.serves(ctx, crd.Name) {
			if !kube.Sleep(ctx, pollInterval) {
				return fmt.Errorf("waiting for the API server to serve %s: %w", crd, ctx.Err())
			}
		}
	}
	return nil
}

// clearEarlierRuns deletes each Job of an earlier run that has finished, or that
// is still trying with a pod template that has changed since.
func (a Applier) clearEarlierRuns(ctx context.Context, nodes []*graph.Node) error {
	for _, n := range nodes {
		if !timeline.HoldsStage(n) && !n.Is(graph.Job) {
			continue
		}
		live, err := a.Kubectl.get(ctx, n)
		if err != nil {
			return err
		} else if live == nil {
			continue
		}
		finished, _ := outcome(live)
		ours := couldBe(live, n)
		changed := (!finished || !ours) && a.Kubectl.refusesChange(ctx, n)
		switch {
		case changed && !ours:
			return fmt.Errorf("%s exists, and hookorder did not apply it: rename the chart's, or delete that one if it is yours", n)
		case finished || changed:
			a.Progress("replacing " + n.String() + " of an earlier run")
			if err := a.Kubectl.delete(ctx, []*graph.Node{n}); err != nil {
				return err
			}
		}
	}
	return nil
}

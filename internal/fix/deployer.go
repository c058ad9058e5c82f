package fix

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/copies"
	"github.com/hookorder/hookorder/internal/edit"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
	"github.com/hookorder/hookorder/internal/timeline"
	"github.com/hookorder/hookorder/internal/weight"
)

// DeployerAnnotation marks a Job as a deployer.
const DeployerAnnotation = "hookorder/deployer"

// Deployers are Jobs that become hooks, so that their rights end with them.
type Deployers struct {
	Setting
	globs []string
	made  map[*manifest.Object]bool
}

// Deployers chooses the Jobs that match a glob or have the annotation.
func (s Setting) Deployers(globs []string) *Deployers {
	return &Deployers{s, globs, map[*manifest.Object]bool{}}
}

// Has reports whether [Deployers.MakeHooks] has made the object a deployer.
func (d *Deployers) Has(n *graph.Node) bool { return d.made[n.Object] }

// MakeHooks turns the Jobs into hooks that Helm waits for, along with the
// account and RBAC that only they use.
func (d *Deployers) MakeHooks(t *timeline.Helm, script *edit.Script) error {
	if !d.Hooks && len(d.globs) > 0 {
		return errors.New("--deployer needs hooks, which the target order does not write and Helm 3 would ignore: " +
			"use Helm 4, or `helm template ... | hookorder chart DIR`")
	} else if !d.Hooks {
		return nil // the annotation is left for installers that can honour it
	}
	jobs, err := d.jobs(t)
	if err != nil || len(jobs) == 0 {
		return err
	}
	// As an ordinary object, the Job came after the chart's own hooks. It still does.
	events := []hooks.Event{hooks.PreInstall, hooks.PreUpgrade}
	access, floor := exclusiveAccess(t, jobs), weight.Heaviest(t, events...)
	weights := d.Scale.Weigh(access).Above(floor)
	_, high := weights.Bounds()
	for _, job := range jobs {
		weights[job], d.made[job.Object] = max(0, weight.Add(max(high, floor), weight.Step)), true
	}
	for _, n := range slices.Concat(access, jobs) {
		hook := hooks.Hook{Events: events, Weight: weights[n], Policies: copies.Transient}
		ops := edit.AsHook(n.Object, hook)
		if d.Helm {
			ops = append(ops, d.Owner.Stamp(n.Object)...)
		}
		script.Do(edit.Change{Action: edit.Deployer, Object: n.Object, Detail: edit.Describe(hook) + ", deleted on success"}, ops...)
	}
	return nil
}

// jobs returns the ordinary Jobs that a glob or the annotation selects.
func (d *Deployers) jobs(t *timeline.Helm) ([]*graph.Node, error) {
	var jobs []*graph.Node
	matched := map[string]bool{}
	for _, n := range t.Nodes {
		chosen := n.Flagged(DeployerAnnotation)
		if chosen && !n.Is(graph.Job) {
			return nil, fmt.Errorf("%s is annotated %s: %s", n, DeployerAnnotation, whyNot(n))
		}
		for _, glob := range d.globs {
			if n.Is(graph.Job) && matches(glob, n) {
				chosen, matched[glob] = true, true
			}
		}
		if !chosen || !t.Ordinary(n) || timeline.LeftAlone(n) {
			continue
		}
		if n.List != nil && d.Helm {
			return nil, fmt.Errorf("%s cannot be a deployer: Helm ignores hook annotations inside a List", n)
		}
		jobs = append(jobs, n)
	}
	for _, glob := range d.globs {
		if !matched[glob] {
			return nil, fmt.Errorf("--deployer %q matches no Job: %s", glob, nearMisses(t, glob))
		}
	}
	return jobs, nil
}

func matches(glob string, n *graph.Node) bool {
	ok, _ := path.Match(glob, n.DisplayName()) // the caller has checked the glob
	return ok
}

func whyNot(n *graph.Node) string {
	if n.LongRunning() {
		return "a " + n.Kind + " never finishes, so Helm cannot wait for it as a hook; make it a Job"
	}
	return "only a Job can be a deployer"
}

func nearMisses(t *timeline.Helm, glob string) string {
	const most = 10
	var misses, jobs []string
	for _, n := range t.Nodes {
		if n.Is(graph.Job) {
			jobs = append(jobs, n.DisplayName())
		} else if len(n.Pods) > 0 && matches("*"+glob+"*", n) {
			misses = append(misses, n.String()+" is close, but "+whyNot(n))
		}
	}
	others := "the release has no Jobs"
	if len(jobs) > 0 {
		others = "the release's Jobs are " + strings.Join(jobs[:min(len(jobs), most)], ", ")
	}
	return strings.Join(append(misses[:min(len(misses), most)], others), "; ")
}

// Vet is the last pass. It refuses to turn a Job that worked into a hook that cannot start.
func (d *Deployers) Vet(t *timeline.Helm, _ *edit.Script) error {
	if len(d.made) == 0 {
		return nil
	}
	for _, need := range t.Needs(timeline.Phase(hooks.PreInstall), d.Has) {
		if need.Late {
			return fmt.Errorf("%s cannot be a deployer: it needs %s (%s), which cannot be created before the hooks",
				need.Pod, need.Node, need.Ref.Field)
		}
	}
	return nil
}

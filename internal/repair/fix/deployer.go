package fix

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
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

// has reports whether [Deployers.MakeHooks] has made the object a deployer.
func (d *Deployers) has(n *graph.Node) bool { return d.made[n.Object] }

// MakeHooks turns the Jobs into hooks that Helm waits for, along with the
// account and RBAC that only they use.
func (d *Deployers) MakeHooks(t *timeline.Helm, script *edit.Script) error {
	if !d.Can(installer.RunsHooks) && len(d.globs) > 0 {
		return errors.New("--deployer needs hooks, which this target does not write: " +
			"use Helm 4, or `helm template ... | hookorder chart DIR`")
	}
	jobs, err := d.jobs(t, script)
	switch {
	case !d.Can(installer.RunsHooks): // the annotation is left for installers that can honour it
		for _, job := range jobs {
			script.Warn("%s stays an ordinary Job: %s needs hooks, which this target does not write", job, DeployerAnnotation)
		}
		return nil
	case err != nil || len(jobs) == 0:
		return err
	case d.Told.NoHooks:
		script.Warn("with --no-hooks Helm would never run a deployer, so %s stays an ordinary Job", jobs[0])
		return nil
	}
	access := exclusiveAccess(t, jobs)
	if d.Told.TakeOwnership { // an account that Helm would adopt must not go with the hooks
		access = slices.DeleteFunc(access, func(n *graph.Node) bool { return n.Is(graph.ServiceAccount) })
	}
	// As an ordinary object, the Job came after the chart's own hooks. It still does.
	floor := weight.Heaviest(t, deployerEvents...)
	weights := d.Scale.Weigh(access).Above(floor)
	_, high := weights.Bounds()
	for _, job := range jobs {
		weights[job], d.made[job.Object] = max(0, weight.Add(max(high, floor), weight.Step)), true
		for _, c := range t.Connections(job) {
			if t.Ordinary(c.Services[0]) && (!d.Can(installer.StartsDatabases) || !t.IsDatabase(c.Services[0])) {
				script.Warn("as a deployer, %s runs before %s, to which it connects (%s): a first install will fail or time out", job, c.Services[0], c.Field)
			}
		}
	}
	for _, n := range slices.Concat(access, jobs) {
		d.makeHook(script, n, weights[n])
	}
	if d.Can(installer.DeletesHooks) {
		d.rename(t, script, access)
	}
	return nil
}

var deployerEvents = []hooks.Event{hooks.PreInstall, hooks.PreUpgrade}

func (d *Deployers) makeHook(script *edit.Script, n *graph.Node, weight int) {
	hook := hooks.Hook{Events: deployerEvents, Weight: weight, Policies: copies.Transient}
	change := edit.Change{Action: edit.Deployer, Object: n.Object, Detail: edit.Describe(hook) + ", deleted on success"}
	if !d.Can(installer.AdoptsCopies) {
		script.Do(change, edit.AsHook(n.Object, hook)...)
		return
	}
	// An account keeps its name, to which a cloud identity may be tied. At an
	// install, one that has that name already is someone else's, so a temporary
	// copy serves then: it fails where this hook would delete.
	first := copies.Copy{Of: n, Fate: copies.Temporary, Hook: hooks.Hook{Events: hook.Events[:1], Weight: weight}, Owner: d.Owner}
	if n.Is(graph.ServiceAccount) {
		hook.Events = hook.Events[1:]
	}
	script.Do(change, append(edit.AsHook(n.Object, hook), d.Owner.Stamp(n.Object)...)...)
	if n.Is(graph.ServiceAccount) {
		script.Quietly(edit.Add{Object: first.Make(script)})
	}
}

// rename gives the roles and bindings names that cannot be someone else's.
func (d *Deployers) rename(t *timeline.Helm, script *edit.Script, access []*graph.Node) {
	names, renamed := newNamer(t), map[*graph.Node]manifest.Value{}
	for _, n := range access { // roles come before bindings
		if n.Is(graph.ServiceAccount) || n.Name == "" {
			continue
		}
		renamed[n] = manifest.Text(names.name(n.Key.Type, n.Name, d.Owner.Mark(n)))
		ops := []edit.Op{edit.Set{Object: n.Object, Field: nameField, Value: renamed[n]}}
		for _, ref := range n.Refs {
			if ref.Relation == graph.Requires && len(ref.To.Nodes) == 1 && renamed[ref.To.Nodes[0]].Exists() {
				ops = append(ops, edit.Set{Object: n.Object, Field: ref.Field, Value: renamed[ref.To.Nodes[0]]})
			}
		}
		script.Quietly(ops...)
	}
}

// Refresh gives the deployers this revision's Secrets and ConfigMaps, which they had as ordinary Jobs.
func (d *Deployers) Refresh(t *timeline.Helm, script *edit.Script) error {
	if len(d.made) > 0 && d.Can(installer.AdoptsCopies) {
		d.copyConfig(t, script, d.has)
	}
	return nil
}

// Vet is the last pass. It refuses to turn a Job that worked into a hook that cannot start.
func (d *Deployers) Vet(t *timeline.Helm, _ *edit.Script) error {
	if len(d.made) == 0 {
		return nil
	}
	for _, need := range t.Needs(timeline.Phase(hooks.PreInstall), d.has) {
		if need.Late && (!d.Can(installer.WritesToCluster) || !t.Ordinary(need.Node)) {
			return fmt.Errorf("%s cannot be a deployer: it needs %s (%s), which cannot be created before the hooks",
				need.Pod, need.Node, need.Ref.Field)
		}
	}
	return nil
}

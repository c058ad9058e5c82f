package plan

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// makeDeployers turns the chosen Jobs into hooks that Helm waits for, along with
// the account and RBAC that only they use, and returns the Jobs.
func (p *planner) makeDeployers() (map[*manifest.Object]bool, error) {
	if p.options.Target == Order {
		if len(p.options.Deployers) > 0 {
			return nil, errors.New("--deployer needs hooks, which the target order does not write and Helm 3 would ignore: " +
				"use Helm 4, or `helm template ... | hookorder chart DIR`")
		}
		return nil, nil // the annotation is left for installers that can honour it
	}
	if len(p.options.Deployers) == 0 && !anyFlagged(*p.objects, DeployerAnnotation) {
		return nil, nil
	}
	p.survey()
	jobs, err := p.deployerJobs()
	if err != nil {
		return nil, err
	}
	deployers := map[*manifest.Object]bool{}
	for _, job := range jobs {
		deployers[job.Object] = true
	}
	// As an ordinary object, the Job came after the chart's own hooks. It still does.
	events := []hooks.Event{hooks.PreInstall, hooks.PreUpgrade}
	access, floor := p.exclusiveAccess(deployers), p.heaviest(events...)
	weight := p.weigh(access).above(floor)
	_, high := weight.bounds()
	for _, job := range jobs {
		weight[job] = max(0, sum(max(high, floor), step))
	}
	for _, n := range slices.Concat(access, jobs) {
		hook := hooks.Hook{Events: events, Weight: weight[n], Policies: transient}
		writeHook(n.Object, hook)
		if p.options.Target == Helm4 {
			p.stamp(n.Object)
		}
		p.record("deployer", n.Object, graph.Ref{}, describe(hook)+", deleted on success")
	}
	return deployers, nil
}

func anyFlagged(objects []*manifest.Object, annotation string) bool {
	return slices.ContainsFunc(objects, func(o *manifest.Object) bool {
		return o.Flagged(annotation) || o.IsList() && anyFlagged(o.Items, annotation)
	})
}

// deployerJobs returns the ordinary Jobs that a glob or the annotation selects.
func (p *planner) deployerJobs() ([]*graph.Node, error) {
	var jobs []*graph.Node
	matched := map[string]bool{}
	for _, n := range p.Nodes {
		chosen := n.Flagged(DeployerAnnotation)
		if chosen && !n.Is(graph.Job) {
			return nil, fmt.Errorf("%s is annotated %s: %s", n, DeployerAnnotation, whyNot(n))
		}
		for _, glob := range p.options.Deployers {
			if n.Is(graph.Job) && matches(glob, n) {
				chosen, matched[glob] = true, true
			}
		}
		if !chosen || !p.Managed(n) || leftAlone(n) {
			continue
		}
		if n.List != nil && p.options.Target == Helm4 {
			return nil, fmt.Errorf("%s cannot be a deployer: Helm ignores hook annotations inside a List", n)
		}
		jobs = append(jobs, n)
	}
	for _, glob := range p.options.Deployers {
		if !matched[glob] {
			return nil, fmt.Errorf("--deployer %q matches no Job: %s", glob, p.nearMisses(glob))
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

func (p *planner) nearMisses(glob string) string {
	const most = 10
	var misses, jobs []string
	for _, n := range p.Nodes {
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

// exclusiveAccess returns the accounts, bindings and roles that serve the
// deployers and nothing else.
func (p *planner) exclusiveAccess(deployers map[*manifest.Object]bool) []*graph.Node {
	own := map[*graph.Node]bool{}
	isOwn := func(n *graph.Node) bool { return own[n] || deployers[n.Object] }
	free := func(n *graph.Node) bool {
		return p.Managed(n) && !Kept(n) && !leftAlone(n) && n.List == nil && len(p.Namesakes(n)) == 1
	}
	// claim takes the objects of a class to which only what is already ours refers.
	claim := func(class graph.Class, eligible func(*graph.Node) bool) {
		ours, theirs := map[*graph.Target]bool{}, map[*graph.Target]bool{}
		for _, user := range p.Nodes {
			for _, ref := range user.Refs {
				ours[ref.To] = ours[ref.To] || isOwn(user)
				theirs[ref.To] = theirs[ref.To] || !isOwn(user) || ref.Relation != graph.Uses && ref.Relation != graph.Requires
			}
		}
		shared := map[*graph.Node]bool{}
		for target, isShared := range theirs {
			for _, n := range target.Nodes {
				shared[n] = shared[n] || isShared
			}
		}
		for target, used := range ours {
			for _, n := range target.Nodes {
				if used && !shared[n] && n.Class() == class && free(n) && eligible(n) {
					own[n] = true
				}
			}
		}
	}
	claim(graph.Accounts, func(n *graph.Node) bool { return n.Name != "default" })
	for _, n := range p.Nodes {
		count := 0
		for _, s := range n.Subjects() {
			if accounts := p.Accounts(s); len(accounts) == 1 && own[accounts[0]] {
				count++
			}
		}
		if count > 0 && count == len(n.Get("subjects").Items()) && free(n) {
			own[n] = true
		}
	}
	aggregated := p.Aggregated()
	claim(graph.Roles, func(n *graph.Node) bool { return !aggregated[n] })
	return slices.DeleteFunc(byClass(p.Nodes), func(n *graph.Node) bool { return !own[n] })
}

// vetDeployers refuses to turn a Job that worked into a hook that cannot start.
func (p *planner) vetDeployers(deployers map[*manifest.Object]bool) error {
	if len(deployers) == 0 {
		return nil
	}
	p.survey()
	for _, need := range p.needsOf(hooks.PreInstall, func(pod *graph.Node) bool { return deployers[pod.Object] }) {
		if need.Late {
			return fmt.Errorf("%s cannot be a deployer: it needs %s (%s), which cannot be created before the hooks",
				need.Pod, need.Node, need.Ref.Field)
		}
	}
	return nil
}

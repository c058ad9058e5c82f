package fix

import (
	"fmt"
	"path"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// jobs returns the ordinary Jobs that a glob or the annotation selects.
func (d *Deployers) jobs(t *timeline.Helm, script *edit.Script) ([]*graph.Node, error) {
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
		if n.List != nil && d.Can(installer.AdoptsCopies) {
			return nil, fmt.Errorf("%s cannot be a deployer: Helm ignores hook annotations inside a List", n)
		}
		jobs = append(jobs, n)
	}
	for _, glob := range d.globs {
		switch {
		case matched[glob]:
		case d.Told.Upgrade: // many charts render such a Job only at install
			script.Warn("--deployer %q matches no Job in this upgrade: %s", glob, nearMisses(t, glob))
		default:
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

package check

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// argoCD judges by Argo CD's phases and waves.
type argoCD struct{ helm }

const syncHangs = "the sync hangs"

var argoTarget = cure.Target{Name: "argocd"}

func (argoCD) timeline(chart *timeline.Helm) timeline.Timeline { return timeline.NewArgoCD(chart) }

func (p *pass) argoCD() *timeline.ArgoCD { return p.timeline.(*timeline.ArgoCD) }

func (argoCD) version(rule Rule) func(*pass) {
	switch {
	case rule.argoCD != nil:
		return rule.argoCD
	case rule.aboutHelm:
		return func(*pass) {}
	}
	return rule.run
}

func (argoCD) refusesRepeats(installer.Installer) bool { return false }

func (argoCD) whenLate(p *pass, need timeline.Need) (string, bool) {
	t := p.argoCD()
	if t.Position(need.Phase).Phase.Deletion() {
		return "after Argo CD has deleted what it needs", t.Task(need.Node).Synced()
	}
	return "at " + string(need.Phase) + ", before Argo CD applies what it needs", t.Task(need.Node).Synced() && t.First(need.Node) == timeline.Position{Phase: timeline.Sync}
}

func (argoCD) hang(need timeline.Need) string {
	if !need.Pod.HasHealth() {
		return podsCannotStart
	} else if timeline.SyncPhase(need.Phase).Deletion() {
		return "deleting the Application hangs"
	}
	return syncHangs
}

func (argoCD) whyLate(p *pass, need timeline.Need) string {
	switch t := p.argoCD(); {
	case !t.Task(need.Node).Synced():
		return "no sync applies, since it is a hook of another kind"
	case t.Position(need.Phase).Phase.Deletion():
		return "Argo CD has deleted by then"
	default:
		return "Argo CD applies only in " + string(t.First(need.Node).Name())
	}
}

func (argoCD) cureLate(p *pass, needs []timeline.Need) *cure.Cure {
	t, pod := p.argoCD(), needs[0].Pod
	at := t.Position(needs[0].Phase)
	var r recipe
	if at.Phase == timeline.PreSync && slices.ContainsFunc(needs, func(need timeline.Need) bool { return !t.Task(need.Node).Hook }) {
		at = timeline.Position{Phase: timeline.Sync, Wave: min(at.Wave, -1)}
		r.annotate(pod, timeline.ArgoHookAnnotation, timeline.JoinPhases(t.Task(pod).SyncFor(timeline.PreSync)), timeline.ArgoWaveAnnotation, strconv.Itoa(at.Wave))
	}
	ways := []cure.Action{argoTarget}
	if !slices.ContainsFunc(needs, func(need timeline.Need) bool { return !p.Patchable(need) }) {
		ways = append(ways, cure.Patch{Target: argoTarget.Name})
	}
	for _, need := range needs {
		n, task, wave := need.Node, t.Task(need.Node), strconv.Itoa(at.Wave-waveGap(need.Node))
		switch {
		case at.Phase.Deletion():
			if at.Phase != timeline.PostDelete || !n.Key.Stateless() || !task.Synced() {
				ways = nil
			}
			return cure.By(ways...).OrInChart(cure.Advice(fmt.Sprintf("give %s its own %s under another name, as a %s hook", pod, n.Kind, at.Phase)))
		case task.Hook:
			r.annotate(n, timeline.ArgoHookAnnotation, string(at.Phase), timeline.ArgoWaveAnnotation, wave)
		default:
			r.annotate(n, timeline.ArgoWaveAnnotation, wave)
		}
		if t.Position(need.Phase).Phase == timeline.Sync && !t.Task(n).In(timeline.PostSync) || task.Hook && (!task.Synced() || !n.Key.Stateless()) {
			ways = nil // the target leaves the chart's own Sync waves alone
		}
	}
	return cure.By(ways...).OrInChart(r.steps()...)
}

// waveGap is how far below its pod an object belongs. A claim may turn healthy only with its pod.
func waveGap(n *graph.Node) int {
	if n.IsClaim() {
		return 0
	}
	return 1
}

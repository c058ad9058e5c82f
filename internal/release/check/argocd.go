package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// ArgoCD judges by Argo CD's phases and waves.
var ArgoCD Installer = argoCD{}

type argoCD struct{ helm }

const (
	useArgoTarget = "turn on hookorder's target argocd"
	syncHangs     = "the sync will hang"
)

func (argoCD) timeline(chart *timeline.Helm) timeline.Timeline { return timeline.NewArgoCD(chart) }

func (p *pass) argoCD() *timeline.ArgoCD { return p.timeline.(*timeline.ArgoCD) }

func (argoCD) version(rule Rule) func(*pass) {
	switch rule.Name {
	case hookAnnotation.Name:
		return argoAnnotations
	case lateService.Name:
		return argoLateService
	case recreatedAccount.Name:
		return argoRecreated
	case waitDeadlock.Name:
		return argoWaits
	case immutableJob.Name:
		return argoImmutableJob
	case lateDependency.Name:
		return (*pass).lateNeeds // any ordinary object is late for a PreSync pod, not just its new keys
	}
	if rule.aboutHelm {
		return func(*pass) {}
	}
	return rule.run
}

func (argoCD) hang(need timeline.Need) string {
	if !need.Pod.HasHealth() {
		return podsCannotStart
	} else if timeline.SyncPhase(need.Phase).Deletion() {
		return "deleting the Application will hang"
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

func (argoCD) cureLate(p *pass, needs []timeline.Need) string {
	t, pod := p.argoCD(), needs[0].Pod
	at := t.Position(needs[0].Phase)
	var r recipe
	if at.Phase == timeline.PreSync && slices.ContainsFunc(needs, func(need timeline.Need) bool { return !t.Task(need.Node).Hook }) {
		at = timeline.Position{Phase: timeline.Sync, Wave: min(at.Wave, -1)}
		r.annotate(pod.String(), timeline.ArgoHookAnnotation, timeline.JoinPhases(t.Task(pod).SyncFor(timeline.PreSync)), timeline.ArgoWaveAnnotation, strconv.Itoa(at.Wave))
	}
	route := useArgoTarget
	if !slices.ContainsFunc(needs, func(need timeline.Need) bool { return !p.Patchable(need) }) {
		route += ", or run `hookorder patch --target argocd` on the chart"
	}
	for _, need := range needs {
		n, task, wave := need.Node, t.Task(need.Node), strconv.Itoa(at.Wave-waveGap(need.Node))
		switch {
		case at.Phase.Deletion():
			if at.Phase != timeline.PostDelete || !n.Key.Stateless() || !task.Synced() {
				route = ""
			}
			return either(route, fmt.Sprintf("give %s its own %s under another name, as a %s hook", pod, n.Kind, at.Phase))
		case task.Hook:
			r.annotate(n.String(), timeline.ArgoHookAnnotation, string(at.Phase), timeline.ArgoWaveAnnotation, wave)
		default:
			r.annotate(n.String(), timeline.ArgoWaveAnnotation, wave)
		}
		if t.Position(need.Phase).Phase == timeline.Sync && !t.Task(n).In(timeline.PostSync) || task.Hook && (!task.Synced() || !n.Key.Stateless()) {
			route = "" // the target leaves the chart's own Sync waves alone
		}
	}
	return either(route, r.String())
}

// waveGap is how far below its pod an object belongs. A claim may turn healthy only with its pod.
func waveGap(n *graph.Node) int {
	if n.IsClaim() {
		return 0
	}
	return 1
}

func argoAnnotations(p *pass) {
	t := p.argoCD()
	for _, n := range p.originals() {
		p.hookKeysUnderLabels(n)
		p.hookKeys(n)
		p.integer(n, timeline.ArgoWaveAnnotation, "Argo CD ignores it")
		for _, phase := range timeline.Listed[timeline.SyncPhase](n, timeline.ArgoHookAnnotation) {
			if !phase.Known() && len(t.Task(n).Phases) == 0 {
				p.report(Finding{
					Object: n, Severity: Error, Field: manifest.AnnotationField(timeline.ArgoHookAnnotation),
					Message: fmt.Sprintf("has the unknown hook type %q: Argo CD will never apply the object.", phase),
					Fix:     "use one of PreSync, Sync, PostSync, SyncFail, PreDelete, PostDelete and Skip",
				})
			}
		}
		if winner := t.Winner(n); !t.Task(n).Hook && t.Task(winner).Hook {
			p.report(Finding{
				Object: winner, Field: manifest.AnnotationField(timeline.ArgoHookAnnotation), other: n,
				Message: "is a hook with the name of an ordinary object: Argo CD applies only the last of the two, which is the hook.",
				Fix:     useArgoTarget + ", or give the hook another name",
			})
		}
	}
}

func argoLateService(p *pass) {
	t := p.argoCD()
	for _, pod := range p.Nodes {
		for _, c := range t.LateDatabases(pod) {
			p.report(Finding{
				Object: pod, Field: c.Field, other: c.Services[0],
				Message: fmt.Sprintf("runs at %s and connects to %s, which Argo CD applies only later: the first sync will fail or hang.", t.First(pod).Name(), host(c)),
				Fix:     useArgoTarget + " with --fix early-database, or make it a Sync hook in a wave above the database's",
			})
		}
	}
}

func argoRecreated(p *pass) {
	t := p.argoCD()
	fate := func(n *graph.Node) string {
		if t.Task(n).Brief {
			return "Argo CD deletes at the end of each sync"
		}
		return "every sync deletes and creates anew"
	}
	for account, use := range t.DeletedAccounts() {
		p.report(Finding{
			Object: account, other: use.From,
			Message: fmt.Sprintf("is the account of %s (%s), and a hook that %s: the API server then rejects the tokens of running pods.", use.From, use.Field, fate(account)),
			Fix:     useArgoTarget + ", or remove its hook annotations and make the hooks that use it Sync hooks in a later wave",
		})
	}
	// One finding stands for all workloads, of which a chart may have dozens, and one for all claims.
	for outcome, is := range map[string]func(*graph.Node) bool{"its pods are stopped": (*graph.Node).LongRunning, "its data is lost": (*graph.Node).IsClaim} {
		var names []string
		var first *graph.Node
		for _, n := range p.Nodes {
			if task := t.Task(n); task.Synced() && task.Recreated && !task.Brief && is(n) && !p.ignores(n) {
				first, names = cmp.Or(first, n), append(names, n.String())
			}
		}
		if first == nil {
			continue
		}
		f := Finding{
			Object: first, Message: "is a hook that " + fate(first) + ": " + outcome + " each time.",
			Fix: "remove its hook annotations, and give it a " + timeline.ArgoWaveAnnotation + " that keeps its place among the hooks, as Sync hooks",
		}
		if len(names) > 1 {
			f.Message += " The same goes for " + enumerate(names[1:]) + "."
		}
		p.report(f)
	}
}

func argoWaits(p *pass) {
	t := p.argoCD()
	waits := t.Waits()
	var r recipe
	for _, m := range t.Unblock(waits) {
		pairs := []string{timeline.ArgoWaveAnnotation, strconv.Itoa(m.Wave)}
		if task := t.Task(m.Node); task.Hook {
			pairs = slices.Insert(pairs, 0, timeline.ArgoHookAnnotation, timeline.JoinPhases(task.SyncFor(timeline.PostSync)))
		}
		r.annotate(m.Node.String(), pairs...)
	}
	for _, w := range waits {
		if slices.Contains(t.Find(w.For), w.Hook) { // a late-dependency
			continue
		}
		p.report(Finding{
			Object: w.Workload, Severity: Error, Field: w.Field, other: w.Hook,
			Message: fmt.Sprintf("%s, a PostSync hook: Argo CD starts that only when this is healthy, so %s.", waitsFor(w), syncHangs),
			Fix:     either(useArgoTarget, r.String()),
		})
	}
}

func argoImmutableJob(p *pass) {
	for _, n := range p.Nodes {
		replaced := slices.Contains(timeline.Listed[string](n, timeline.ArgoOptionsAnnotation), "Force=true")
		if !p.argoCD().Task(n).Hook && hasFixedName(n) && !replaced {
			p.report(Finding{
				Object: n, Field: nameField, Fix: either("", annotating(n, timeline.ArgoHookAnnotation, string(timeline.Sync))),
				Message: "is an ordinary Job with a fixed name (metadata.name): a sync that changes its pod template, even a label, will be refused.",
			})
		}
	}
}

package target

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// ArgoCD writes sync waves. Argo CD cannot take two objects of one name, but it
// orders ordinary objects. So a hook moves into the sync, behind what it needs.
var ArgoCD = Target{
	Name:      "argocd",
	Installer: installer.ArgoCD,
	Edits:     true,
	Piped:     true,
	Timeline:  func(t *timeline.Helm) (timeline.Timeline, error) { return timeline.NewArgoCD(t), nil },
	Passes: func(o Options) []edit.Pass {
		return []edit.Pass{
			underArgoCD(syncer.dropHookTwins),
			underArgoCD(syncer.keepAccounts),
			underArgoCD(syncer.copyForPostDelete),
			underArgoCD(syncer.reorderHooks),
			underArgoCD(syncer.joinWaitingWorkloads),
			underArgoCD(func(s syncer) { s.moveIntoSync(o.Can(installer.StartsDatabases)) }),
		}
	},
}

// A syncer writes the edits of one pass for Argo CD.
type syncer struct {
	*timeline.ArgoCD
	script *edit.Script
}

func underArgoCD(pass func(syncer)) edit.Pass {
	return func(t *timeline.Helm, script *edit.Script) error {
		pass(syncer{timeline.NewArgoCD(t), script})
		return nil
	}
}

// needsIn returns the needs of the pods of a phase, but for what the user has exempted.
func (s syncer) needsIn(phase timeline.SyncPhase) []timeline.Need {
	var needs []timeline.Need
	for _, wave := range s.Phases() {
		if s.Position(wave).Phase == phase {
			needs = append(needs, s.Needs(wave, func(pod *graph.Node) bool { return !timeline.LeftAlone(pod) })...)
		}
	}
	return slices.DeleteFunc(needs, func(need timeline.Need) bool { return timeline.LeftAlone(need.Node) })
}

// dropHookTwins lets an ordinary object win over a hook of its name. A delete
// hook is read before Argo CD picks the winner, so it only has to come first.
func (s syncer) dropHookTwins() {
	dropped, ahead := map[*manifest.Object]bool{}, map[*manifest.Object][]*manifest.Object{}
	for _, n := range s.Nodes {
		i := slices.IndexFunc(s.Twins(n), func(m *graph.Node) bool { return m.Key == n.Key && !s.Task(m).Hook })
		if i < 0 || !s.Task(n).Hook || n.List != nil || slices.ContainsFunc(s.Twins(n), timeline.LeftAlone) {
			continue
		}
		switch ordinary := s.Twins(n)[i]; {
		case !s.Task(n).In(timeline.PostDelete) || s.Task(n).Synced():
			dropped[n.Object] = true
			s.script.Do(edit.Change{Action: edit.Omit, Object: n.Object, Detail: "Argo CD would apply this hook in place of the ordinary object"})
		case n.Index > ordinary.Index:
			dropped[n.Object], ahead[documentOf(ordinary)] = true, append(ahead[documentOf(ordinary)], n.Object)
			s.script.Do(edit.Change{Action: edit.Move, Object: n.Object, Detail: "ahead of the ordinary " + ordinary.String()})
		}
	}
	s.arrange(dropped, ahead)
}

func documentOf(n *graph.Node) *manifest.Object { return cmp.Or(n.List, n.Object) }

// arrange leaves some documents out, and puts others ahead of one.
func (s syncer) arrange(dropped map[*manifest.Object]bool, ahead map[*manifest.Object][]*manifest.Object) {
	if len(dropped)+len(ahead) == 0 {
		return
	}
	var documents []*manifest.Object
	for _, o := range s.Documents {
		if documents = append(documents, ahead[o]...); !dropped[o] {
			documents = append(documents, o)
		}
	}
	s.script.Quietly(edit.Arrange{Objects: documents})
}

// keepAccounts makes a workload's account ordinary, so that no sync deletes it from under running pods.
func (s syncer) keepAccounts() {
	done := map[*graph.Node]bool{}
	for account, use := range s.DeletedAccounts() {
		if done[account] || timeline.LeftAlone(account) {
			continue
		}
		done[account] = true
		s.script.Do(edit.Change{Action: edit.Rewrite, Object: account.Object, Cause: use, Detail: "ordinary, no longer a hook"},
			append(edit.AsOrdinary(account.Object),
				edit.Delete{Object: account.Object, Field: manifest.AnnotationField(timeline.ArgoHookAnnotation)},
				edit.Delete{Object: account.Object, Field: manifest.AnnotationField(timeline.ArgoPolicyAnnotation)})...)
	}
}

// copyForPostDelete gives PostDelete pods what the deletion has taken. Each copy
// comes before its original, which so wins in every sync.
func (s syncer) copyForPostDelete() {
	nodes, cause := timeline.Causes(slices.DeleteFunc(s.needsIn(timeline.PostDelete), func(need timeline.Need) bool {
		return !need.Late || !s.Task(need.Node).Synced() || !need.Node.Key.Stateless() || s.InOwnNamespace(need.Node)
	}))
	ahead := map[*manifest.Object][]*manifest.Object{}
	for _, n := range nodes {
		c := n.Copy()
		ahead[documentOf(n)] = append(ahead[documentOf(n)], c)
		s.script.Do(edit.Change{Action: edit.Copy, Object: n.Object, Cause: cause[n], Detail: "temporary copy: PostDelete hook"},
			append(edit.AsOrdinary(c),
				edit.Annotate{Object: c, Key: timeline.ArgoHookAnnotation, Value: string(timeline.PostDelete)},
				edit.Annotate{Object: c, Key: timeline.ArgoPolicyAnnotation, Value: "HookSucceeded"},
				edit.Annotate{Object: c, Key: timeline.CopyAnnotation, Value: string(copies.Temporary)})...)
	}
	s.arrange(nil, ahead)
}

// reorderHooks brings a hook that a pod needs into that pod's phase and wave, if it comes later.
func (s syncer) reorderHooks() {
	moved := map[*graph.Node]bool{}
	for _, need := range slices.Concat(s.needsIn(timeline.PreSync), s.needsIn(timeline.PostSync)) {
		n, task, at := need.Node, s.Task(need.Node), s.Position(need.Phase)
		if !need.Late || moved[n] || !task.Hook || !task.Synced() || !n.Key.Stateless() {
			continue
		}
		moved[n] = true
		// A hook stays until the sync ends, so its first phase is all that it needs.
		phases := slices.DeleteFunc(slices.Clone(task.Phases), func(p timeline.SyncPhase) bool { return p == timeline.Sync || p == timeline.PostSync })
		if !slices.Contains(phases, at.Phase) {
			phases = slices.Insert(phases, 0, at.Phase)
		}
		s.place(n, phases, min(at.Wave, task.Wave), need.Ref)
	}
}

// joinWaitingWorkloads runs the PostSync hooks that workloads wait for within the sync.
func (s syncer) joinWaitingWorkloads() {
	for _, m := range s.Unblock(slices.DeleteFunc(s.Waits(), func(w timeline.Wait) bool { return timeline.LeftAlone(w.Hook) })) {
		s.place(m.Node, s.Task(m.Node).SyncFor(timeline.PostSync), m.Wave, m.Cause)
	}
}

// place gives an object phases and a wave, and writes only what differs.
func (s syncer) place(n *graph.Node, phases []timeline.SyncPhase, wave int, cause graph.Ref) {
	task, detail := s.Task(n), "wave "+strconv.Itoa(wave)
	var ops []edit.Op
	annotate := func(key, value string) { ops = append(ops, edit.Annotate{Object: n.Object, Key: key, Value: value}) }
	if !slices.Equal(phases, task.Phases) {
		annotate(timeline.ArgoHookAnnotation, timeline.JoinPhases(phases))
		detail = timeline.JoinPhases(phases) + " hook, " + detail
	}
	if wave != task.Wave {
		annotate(timeline.ArgoWaveAnnotation, strconv.Itoa(wave))
	}
	if len(ops) == 0 {
		return
	}
	// Argo CD prunes in the reverse order of waves. Once this object is no longer
	// wanted, that would prune the objects of wave 0 before the hooks run.
	const pruneLast = "PruneLast=true"
	if options := timeline.Listed[string](n, timeline.ArgoOptionsAnnotation); !task.Hook && !slices.Contains(options, pruneLast) {
		annotate(timeline.ArgoOptionsAnnotation, strings.Join(append(options, pruneLast), ","))
	}
	s.script.Do(edit.Change{Action: edit.Wave, Object: n.Object, Cause: cause, Detail: detail}, ops...)
}

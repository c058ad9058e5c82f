package timeline

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// Argo CD's annotations.
const (
	ArgoHookAnnotation    = "argocd.argoproj.io/hook"
	ArgoPolicyAnnotation  = "argocd.argoproj.io/hook-delete-policy"
	ArgoWaveAnnotation    = "argocd.argoproj.io/sync-wave"
	ArgoOptionsAnnotation = "argocd.argoproj.io/sync-options"
)

// A SyncPhase is one of Argo CD's hook types. Ordinary objects are in [Sync].
type SyncPhase string

// The phases.
const (
	PreSync    SyncPhase = "PreSync"
	Sync       SyncPhase = "Sync"
	PostSync   SyncPhase = "PostSync"
	SyncFail   SyncPhase = "SyncFail"
	PreDelete  SyncPhase = "PreDelete"
	PostDelete SyncPhase = "PostDelete"
	skipPhase  SyncPhase = "Skip"
)

// syncPhases are in the order of an Application's life.
var syncPhases = []SyncPhase{PreSync, Sync, PostSync, SyncFail, PreDelete, PostDelete}

// Known reports whether Argo CD knows the hook type.
func (p SyncPhase) Known() bool { return p == skipPhase || slices.Contains(syncPhases, p) }

// Deletion reports whether the phase is part of deleting an Application. It then has no waves.
func (p SyncPhase) Deletion() bool { return p == PreDelete || p == PostDelete }

var phaseOfEvent = map[hooks.Event]SyncPhase{
	hooks.PreInstall: PreSync, hooks.PreUpgrade: PreSync, hooks.PostInstall: PostSync, hooks.PostUpgrade: PostSync,
	hooks.PreDelete: PreDelete, hooks.PostDelete: PostDelete,
}

// A Task is what Argo CD reads from an object's annotations, its own and Helm's.
type Task struct {
	Hook   bool
	Phases []SyncPhase // none if it is never applied, as for a test hook
	Wave   int
	// Recreated is set for a hook that is deleted before each run, and Brief for
	// one that is deleted when the sync has succeeded.
	Recreated, Brief bool
}

// In reports whether the object is applied in one of the phases.
func (t Task) In(phases ...SyncPhase) bool {
	return slices.ContainsFunc(t.Phases, func(p SyncPhase) bool { return slices.Contains(phases, p) })
}

// Synced reports whether a sync that succeeds applies the object.
func (t Task) Synced() bool { return t.In(PreSync, Sync, PostSync) }

// Listed returns the entries of an annotation as Argo CD reads them: unlike Helm, it minds their case.
func Listed[T ~string](n *graph.Node, annotation string) []T {
	text, _ := n.Annotation(annotation)
	var entries []T
	for entry := range strings.SplitSeq(text, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, T(entry))
		}
	}
	return entries
}

func readTask(n *graph.Node) Task {
	var t Task
	for _, annotation := range []string{hooks.WeightAnnotation, ArgoWaveAnnotation} {
		text, _ := n.Annotation(annotation)
		if wave, err := strconv.Atoi(text); err == nil {
			t.Wave = wave
		}
	}
	_, isOwn := n.Annotation(ArgoHookAnnotation)
	events, isHelms := n.Annotation(hooks.EventAnnotation)
	if t.Hook = isOwn || isHelms && events != "crd-install"; !t.Hook {
		t.Phases = []SyncPhase{Sync}
		return t
	}
	stated := slices.DeleteFunc(Listed[SyncPhase](n, ArgoHookAnnotation), func(p SyncPhase) bool { return !p.Known() })
	overridden := len(stated) > 0
	for _, event := range Listed[hooks.Event](n, hooks.EventAnnotation) {
		if phase := phaseOfEvent[event]; !overridden || phase.Deletion() {
			stated = append(stated, phase)
		}
	}
	t.Phases = slices.DeleteFunc(slices.Clone(syncPhases), func(p SyncPhase) bool { return !slices.Contains(stated, p) })

	policies := slices.Concat(Listed[string](n, ArgoPolicyAnnotation), Listed[string](n, hooks.PolicyAnnotation))
	has := func(own string, helms hooks.Policy) bool {
		return slices.Contains(policies, own) || slices.Contains(policies, string(helms))
	}
	t.Brief = has("HookSucceeded", hooks.Succeeded)
	t.Recreated = has("BeforeHookCreation", hooks.BeforeCreation) || !t.Brief && !has("HookFailed", hooks.Failed)
	return t
}

// SyncFor returns the task's phases with Sync in the place of one.
func (t Task) SyncFor(old SyncPhase) []SyncPhase {
	others := slices.DeleteFunc(slices.Clone(t.Phases), func(p SyncPhase) bool { return p == old || p == Sync })
	return slices.Insert(others, 0, Sync)
}

// JoinPhases writes phases as the value of their annotation.
func JoinPhases(phases []SyncPhase) string {
	names := make([]string, len(phases))
	for i, phase := range phases {
		names[i] = string(phase)
	}
	return strings.Join(names, ",")
}

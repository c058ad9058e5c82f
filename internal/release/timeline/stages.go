package timeline

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// The annotations that `hookorder apply` goes by.
const (
	StageAnnotation       = "hookorder/stage"
	WaitAnnotation        = "hookorder/wait"
	DeleteAfterAnnotation = "hookorder/delete-after"
)

// OrdinaryStage holds the ordinary objects, and any object without a stage.
// Pre-install stages count up from 1, and post-install stages go on from here.
// Being fixed, it is the same stage in every chart of one Marketplace deployer.
const OrdinaryStage = 100

// Never is the stage after which an object that stays is deleted.
const Never = math.MaxInt

// Stages is the timeline of `hookorder apply`: numbered stages in the place of
// Helm's phase [Install]. Any hooks that are left keep Helm's phases.
type Stages struct {
	*Helm
	Numbers []int // of the stages, ascending
	steps   map[Phase][]*graph.Node
}

// NewStages reads the stages of a chart's ordinary objects.
func NewStages(chart *Helm) (*Stages, error) {
	t, numbers := &Stages{Helm: chart, steps: map[Phase][]*graph.Node{}}, map[int]bool{}
	for _, n := range chart.Steps(Install) {
		stage, err := Stage(n.Object, OrdinaryStage)
		if err != nil {
			return nil, err
		}
		t.steps[StagePhase(stage)], numbers[stage] = append(t.steps[StagePhase(stage)], n), true
	}
	t.Numbers = slices.Sorted(maps.Keys(numbers))
	return t, nil
}

// StagePhase names a stage.
func StagePhase(stage int) Phase { return Phase("stage " + strconv.Itoa(stage)) }

// Phases implements [Timeline].
func (t *Stages) Phases() []Phase {
	stages := make([]Phase, len(t.Numbers))
	for i, stage := range t.Numbers {
		stages[i] = StagePhase(stage)
	}
	phases := t.Helm.Phases()
	at := slices.Index(phases, Install)
	return slices.Replace(phases, at, at+1, stages...)
}

// Steps implements [Timeline].
func (t *Stages) Steps(phase Phase) []*graph.Node {
	if steps, isStage := t.steps[phase]; isStage {
		return steps
	}
	return t.Helm.Steps(phase)
}

// Stage returns the stage in which an object is applied.
func Stage(o *manifest.Object, otherwise int) (int, error) {
	return stageIn(o, StageAnnotation, otherwise)
}

// DeleteAfter returns the stage after which an object is deleted, or [Never].
func DeleteAfter(o *manifest.Object) (int, error) { return stageIn(o, DeleteAfterAnnotation, Never) }

func stageIn(o *manifest.Object, annotation string, otherwise int) (int, error) {
	text, ok := o.Annotation(annotation)
	if !ok {
		return otherwise, nil
	}
	stage, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %s must be an integer, not %q", o, annotation, text)
	}
	return stage, nil
}

// HoldsStage reports whether the next stage waits for the object to finish.
func HoldsStage(n *graph.Node) bool {
	if wait, ok := n.Annotation(WaitAnnotation); ok {
		return wait == "true" && n.Awaited()
	}
	_, wasHook := n.Annotation(DeleteAfterAnnotation)
	return n.Is(graph.Job) && (wasHook || !Suspended(n))
}

// Suspended reports whether a Job starts only once someone resumes it.
func Suspended(job *graph.Node) bool { return job.Get("spec", "suspend").Text() == "true" }

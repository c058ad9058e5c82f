package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/live/record"
)

// A Health is the verdict on a release.
type Health string

// The verdicts.
const (
	Healthy   Health = "healthy" // it is deployed, and its workloads are ready
	Unhealthy Health = "unhealthy"
	Unknown   Health = "unknown"
)

// A Diagnosis tells how a release is doing, and why.
type Diagnosis struct {
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	Revision  int    `json:"revision"`
	Status    string `json:"status"` // Helm's
	Health    Health `json:"health"`
	// Since is when Helm began that revision.
	Since time.Time `json:"since,omitzero"`
	event.Summary
}

// Headline is the diagnosis in one line.
func (d Diagnosis) Headline() string {
	line := fmt.Sprintf("%s/%s is %s at revision %d", d.Namespace, d.Release, d.Status, d.Revision)
	switch status := release.Status(d.Status); {
	case status.IsPending():
		return line + ", since " + d.Since.UTC().Format("2006-01-02 15:04:05 UTC")
	case d.Health == Healthy && len(d.Warnings) > 0:
		return line + ", with warnings"
	case d.Health == Healthy:
		return line + ", and ready"
	case d.Health == Unknown:
		return line + ", and whether it is ready cannot be told"
	case status == release.StatusDeployed:
		return line + ", but not ready"
	}
	return line
}

// An Examiner diagnoses releases as they are now. Releases of one namespace share what is read.
type Examiner struct {
	*observe.Observer
	ctx     context.Context
	setting Setting
}

// NewExaminer returns an examiner that gives up when the context ends.
func NewExaminer(ctx context.Context, s Setting) *Examiner {
	return &Examiner{observe.New(ctx, s.Cluster, s.Mask, s.Command.KubectlPlace, s.LogLines), ctx, s}
}

// Examine diagnoses a release that has at least one revision.
func (e *Examiner) Examine(history *record.History) Diagnosis {
	last := history.Last()
	d := Diagnosis{Release: history.Name, Namespace: history.Namespace, Revision: last.Version, Status: last.Status.String(), Health: Unknown}
	d.Causes = []explain.Cause{}
	e.ForgetBlindness()
	x, err := e.examination(history, last.Version)
	if err != nil {
		d.Notes = []string{err.Error()}
		return d
	}
	status := x.revision.Info.Status
	d.Status, d.Since = status.String(), x.revision.Info.LastDeployed.Time
	ending := Ending{Chart: x.chart, Revision: x.revision}
	if status == release.StatusFailed {
		ending.Error = x.revision.Info.Description
	}
	if status != release.StatusUninstalled {
		x.examineAll(&d.Summary, ending.Error)
		d.Warnings = slices.Concat(d.Warnings, e.Review(history))
	}
	e.Advise(&d.Summary, history, ending)
	if status != release.StatusDeployed || len(d.Causes) > 0 {
		d.Health = Unhealthy
	} else if len(x.Blindness()) == 0 {
		d.Health = Healthy
	}
	isRollback := strings.HasPrefix(x.revision.Info.Description, "Rollback")
	if failed := x.previous(); isRollback && failed != nil && failed.HasFailed() {
		e.addRolledBack(&d.Summary, history, failed)
	}
	for _, line := range x.Blindness() {
		d.Notes = append(d.Notes, "note: "+line)
	}
	return d
}

func (e *Examiner) examination(history *record.History, version int) (*examination, error) {
	revision, err := history.Load(e.ctx, version)
	if err != nil {
		return nil, err
	}
	return e.examine(revision, history)
}

// examineAll looks at the hook at which the revision stands or has failed, and else at its objects.
func (x *examination) examineAll(summary *event.Summary, failure string) {
	status := x.revision.Info.Status
	if failure != "" {
		summary.Notes = append(summary.Notes, "Helm recorded: "+x.clean(failure))
	}
	atHook, allReady := x.examineHook(summary), false
	if !atHook && !x.revision.Stopped() && status != release.StatusUninstalling {
		summary.Causes, allReady = x.examineObjects()
	}
	x.complete(summary, failure)
	summary.Warnings = x.warnings(summary.Causes, status != release.StatusDeployed)
	if status == release.StatusDeployed {
		summary.Warnings = slices.Concat(summary.Warnings, x.failedTests(), x.unservedKinds())
	}
	if len(summary.Causes) > 0 || atHook {
		return
	}
	summary.Notes = append(summary.Notes, x.keptCause()...)
	if allReady && isTimeout(failure) && len(x.Blindness()) == 0 {
		summary.Notes = append(summary.Notes, "Its workloads are ready now, so what held them up is gone.")
	}
}

// examineObjects returns the causes of the ordinary objects, and whether each is known to be ready.
func (x *examination) examineObjects() (causes []explain.Cause, allReady bool) {
	causes, allReady = []explain.Cause{}, true
	isDeployed := x.revision.Info.Status == release.StatusDeployed
	for _, state := range x.explain(x.question(objectsOf(x.chart)...)) {
		finishes := state.Node.Awaited() // and may then be deleted
		allReady = allReady && (state.Ready || (state.Absent && finishes))
		isOnItsWay := len(state.Causes) > 0 && (state.Causes[0].Kind.AtWork || state.Causes[0].Quiet)
		switch {
		case state.Type == kube.Job && isOnItsWay && !x.waits: // a deployed release may have a Job at work
		case len(state.Causes) > 0, state.Waiting() && state.Node.LongRunning():
			causes = append(causes, x.causesOf(state)...)
		case state.Absent && isDeployed && !finishes && !x.Lacks(state.Type):
			causes = append(causes, x.reveal(explain.Absent(state))...)
		}
	}
	return causes, allReady
}

// keptCause returns what `hookorder helm` has noted of the revision's cause, or else some other lines.
func (x *examination) keptCause(otherwise ...string) []string {
	if cause := x.revision.Cause(); cause != "" {
		return []string{"The cause then: " + x.clean(cause)}
	}
	return otherwise
}

// examineHook reports whether the revision has got no further than a hook.
func (x *examination) examineHook(summary *event.Summary) bool {
	current := x.revision.Current()
	hook, awaited := x.awaitedHook(current)
	if !awaited || x.revision.Succeeded(current) || x.revision.Info.Status == release.StatusDeployed {
		return false
	}
	state := x.stateOf(hook)
	name := fmt.Sprintf("%s (%s hook)", hook.Ref, hook.Hook)
	switch {
	case state.Waiting():
		summary.Causes = append(summary.Causes, x.causesOf(state)...)
	case current.LastRun.Phase != release.HookPhaseFailed:
		return false
	case state.Ready:
		summary.Notes = append(summary.Notes, name+" has succeeded, after Helm had given up on it. Pass a longer --timeout.")
	case state.Absent:
		gone := name + " failed. The evidence is gone: it has been deleted, with its log. `hookorder helm` reads that in time."
		summary.Notes = append(summary.Notes, x.keptCause(gone)...)
	}
	return true
}

// addRolledBack tells of the failure that the last revision has undone. That does not count against the release's health.
func (e *Examiner) addRolledBack(summary *event.Summary, history *record.History, failed *record.Revision) {
	x, err := e.examination(history, failed.Version)
	if err != nil {
		return
	}
	summary.Notes = append(summary.Notes, fmt.Sprintf("Revision %d failed and was rolled back. Helm recorded: %s", failed.Version, x.clean(failed.Info.Description)))
	var then event.Summary
	if !x.examineHook(&then) {
		then.Notes = x.keptCause("The evidence is gone: the rollback has replaced its pods.")
	}
	x.complete(&then, failed.Info.Description)
	summary.Causes = append(summary.Causes, then.Causes...)
	summary.Findings = append(summary.Findings, then.Findings...)
	summary.Notes = append(summary.Notes, then.Notes...)
}

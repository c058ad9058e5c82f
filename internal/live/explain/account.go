package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Health is the verdict on a release.
type Health string

// The verdicts.
const (
	Healthy   Health = "healthy" // it is deployed, and its workloads are ready
	Unhealthy Health = "unhealthy"
	Unknown   Health = "unknown"
)

// An Account tells how a release is doing, and why.
type Account struct {
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	Revision  int    `json:"revision"`
	Status    string `json:"status"` // Helm's
	Health    Health `json:"health"`
	// Since is when Helm began that revision.
	Since    time.Time         `json:"since,omitzero"`
	Causes   []Cause           `json:"causes"`
	Findings []wording.Finding `json:"findings,omitempty"`
	// Notes tell what Helm has recorded of a failure, and what could not be seen.
	Notes []string `json:"notes,omitempty"`
	// Next tells what state the release is in, and what to do.
	Next []string `json:"next,omitempty"`
}

// Headline is the account in one line.
func (a Account) Headline() string {
	line := fmt.Sprintf("%s/%s is %s at revision %d", a.Namespace, a.Release, a.Status, a.Revision)
	switch status := release.Status(a.Status); {
	case status.IsPending():
		return line + ", since " + a.Since.UTC().Format("2006-01-02 15:04:05 UTC")
	case a.Health == Healthy:
		return line + ", and ready"
	case a.Health == Unknown:
		return line + ", and whether it is ready cannot be told"
	case status == release.StatusDeployed:
		return line + ", but not ready"
	}
	return line
}

// An Examiner gives accounts of releases as they are now. Releases of one namespace share what is read.
type Examiner struct {
	setting Setting
	view    *view
}

// NewExaminer returns an examiner that gives up when the context ends.
func NewExaminer(ctx context.Context, setting Setting) *Examiner {
	return &Examiner{setting, newView(ctx, setting.Cluster)}
}

// Examine gives the account of a release that has at least one revision.
func (e *Examiner) Examine(history *record.History) Account {
	last := history.Last()
	a := Account{Release: history.Name, Namespace: history.Namespace, Revision: last.Version, Status: last.Status.String(), Health: Unknown, Causes: []Cause{}}
	clear(e.view.blind)
	x, err := e.examinerOf(history, last.Version)
	if err != nil {
		a.Notes = []string{err.Error()}
		return a
	}
	status := x.revision.Info.Status
	a.Status, a.Since = status.String(), x.revision.Info.LastDeployed.Time
	if status != release.StatusUninstalled {
		x.examineAll(&a)
	}
	if status != release.StatusDeployed || len(a.Causes) > 0 {
		a.Health = Unhealthy
	} else if len(x.blind) == 0 {
		a.Health = Healthy
	}
	if failed := x.previous(); failed != nil && strings.HasPrefix(x.revision.Info.Description, "Rollback") && strings.Contains(failed.Info.Description, " failed: ") {
		e.addRolledBack(&a, history, failed)
	}
	told := map[string]bool{}
	for line := x.blindness(told); line != ""; line = x.blindness(told) {
		a.Notes = append(a.Notes, "note: "+line)
	}
	a.Next = State(e.view.ctx, history, e.setting, "")
	return a
}

func (e *Examiner) examinerOf(history *record.History, version int) (*examiner, error) {
	revision, err := history.Load(e.view.ctx, version)
	if err != nil {
		return nil, err
	}
	return newExaminer(e.setting, e.view, revision, Before(e.view.ctx, history, version))
}

// Before returns a function that loads the revision before one, or nil if there is none.
func Before(ctx context.Context, history *record.History, version int) func() *record.Revision {
	return sync.OnceValue(func() *record.Revision {
		for _, e := range slices.Backward(history.Entries) {
			if e.Version < version {
				revision, _ := history.Load(ctx, e.Version)
				return revision
			}
		}
		return nil
	})
}

// examineAll looks at the hook at which the revision stands or has failed, and else at its workloads.
func (x *examiner) examineAll(a *Account) {
	failure := ""
	if x.revision.Info.Status == release.StatusFailed {
		failure = x.revision.Info.Description
		a.Notes = append(a.Notes, "Helm recorded: "+x.clean([]string{failure})[0])
	}
	if !x.examineHook(a) && !x.revision.Stopped() && x.revision.Info.Status != release.StatusUninstalling {
		for _, s := range x.ordinary() {
			if st := x.examine(s); len(st.causes) > 0 && (s.ref.Type != kube.Job || st.causes[0].Reason != Running) {
				a.Causes = append(a.Causes, st.causes...)
			} else if st.gone && x.table(s.ref.Type, s.ref.Namespace).failure() == nil && s.node.LongRunning() && x.revision.Info.Status == release.StatusDeployed {
				a.Causes = append(a.Causes, Cause{Object: s.ref.String(), Reason: Unready, Detail: []string{"it is not in the cluster"}, subject: s})
			} else if !st.ready && !st.gone && s.node.LongRunning() {
				a.Causes = append(a.Causes, x.unready(s, st.waiting))
			}
		}
	}
	if x.complete(a, failure); failure != "" && len(a.Causes) == 0 && isTimeout(failure) && !x.revision.Stopped() && len(x.blind) == 0 {
		a.Notes = append(a.Notes, "Its workloads are ready now, so what held them up is gone.")
	}
}

// examineHook reports whether the revision has got no further than a hook.
func (x *examiner) examineHook(a *Account) bool {
	current := x.revision.Current()
	s := x.hookSubject(current)
	if s == nil || x.revision.Succeeded(current) || x.revision.Info.Status == release.StatusDeployed {
		return false
	}
	switch st := x.examine(s); {
	case st.ready && current.LastRun.Phase == release.HookPhaseFailed:
		a.Notes = append(a.Notes, fmt.Sprintf("%s (%s hook) has succeeded, after Helm had given up on it. Pass a longer --timeout.", s.ref, s.hook))
	case st.ready || st.gone && current.LastRun.Phase != release.HookPhaseFailed:
		return false
	case st.gone && x.table(s.ref.Type, s.ref.Namespace).failure() == nil:
		a.Notes = append(a.Notes, fmt.Sprintf("%s (%s hook) failed. The evidence is gone: it has been deleted, with its log. `hookorder helm` reads that in time.", s.ref, s.hook))
	case len(st.causes) == 0 && !st.gone:
		a.Causes = append(a.Causes, x.unready(s, st.waiting))
	default:
		a.Causes = append(a.Causes, st.causes...)
	}
	return true
}

// addRolledBack tells of the failure that the last revision has undone. That does not count against the release's health.
func (e *Examiner) addRolledBack(a *Account, history *record.History, failed *record.Revision) {
	x, err := e.examinerOf(history, failed.Version)
	if err != nil {
		return
	}
	a.Notes = append(a.Notes, fmt.Sprintf("Revision %d failed and was rolled back. Helm recorded: %s", failed.Version, x.clean([]string{failed.Info.Description})[0]))
	var then Account
	if !x.examineHook(&then) {
		then.Notes = []string{"The evidence is gone: the rollback has replaced its pods."}
	}
	x.complete(&then, failed.Info.Description)
	a.Causes, a.Findings, a.Notes = append(a.Causes, then.Causes...), append(a.Findings, then.Findings...), append(a.Notes, then.Notes...)
}

package rescue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// takeoverPatience outlasts a run that is frozen for a short while, or cut off from the cluster.
const takeoverPatience = 25 * time.Second

// FixPendingRelease turns [PendingRelease] on.
var FixPendingRelease = &fix.Fix{
	Name:      "pending-release",
	Help:      "take over a revision that a dead run left pending or uninstalling",
	WorksWith: fix.StandIn,
}

// IsStuck reports whether Helm refuses to upgrade a release of that status.
func IsStuck(status release.Status) bool {
	return status.IsPending() || status == release.StatusUninstalling
}

// takesOver reports whether [PendingRelease] has something to do.
func (r *Run) takesOver() bool {
	return r.Asked(FixPendingRelease) && r.installs() && r.History != nil && IsStuck(r.History.Last().Status)
}

// PendingRelease frees, before an install or upgrade, the revision that a dead run has left pending or uninstalling.
func PendingRelease(ctx context.Context, r *Run) ([]journal.Action, error) {
	if !r.takesOver() {
		return nil, nil
	}
	pending, err := r.History.Load(ctx, r.History.Last().Version)
	if err = cmp.Or(r.Store.Changeable(), err); err != nil {
		return nil, fmt.Errorf("cannot take over the pending release %s: %w", r.Name, err)
	}
	switch {
	case r.LockDoubt != nil:
		refusal := journal.Refuse(pending.Since()+", and it cannot be told whether its run is alive", r.LockDoubt.Error())
		return []journal.Action{refusal}, nil //nolint:nilerr // a refusal is an action, so that a dry run can show it
	case r.Holder == nil && pending.Cause() == uninstallEnded:
		return r.free(ctx, pending, uninstallEnded), nil
	case r.Holder == nil || !r.Holder.Made(pending):
		return []journal.Action{journal.Refuse(
			pending.Since()+", and no Lease of hookorder names that revision, so it cannot tell whether its Helm is alive",
			"If no Helm is at work on it any more, run "+r.Typed("hookorder unlock")+", and try again.")}, nil
	}
	seize := journal.Action{Op: journal.Seize{Holder: r.Holder, Patience: takeoverPatience, Takeover: true, Made: pending}, Vital: true}
	return append([]journal.Action{seize}, r.free(ctx, pending, runHadDied)...), nil
}

// free gives a stuck revision a status that Helm can upgrade from.
func (r *Run) free(ctx context.Context, stuck *record.Revision, why string) []journal.Action {
	if stuck.Info.Status == release.StatusUninstalling {
		return r.callOffUninstall(ctx, stuck)
	}
	return []journal.Action{r.markFailed(stuck, why, true)}
}

const runHadDied = "the run that made it had died"

// tookOver reports whether this run follows one that has died.
func (r *Run) tookOver(ctx context.Context) bool {
	if r.Holder == nil {
		return false
	}
	last, err := r.History.Load(ctx, r.History.Last().Version)
	return err == nil && last.Info.Description == record.MarkedFailed+runHadDied
}

// markFailed changes a pending record that nobody has written since it was read. It deletes nothing, and rolls nothing back.
func (r *Run) markFailed(pending *record.Revision, why string, vital bool) journal.Action {
	return journal.Action{
		Verb: journal.Marks, Text: fmt.Sprintf("revision %d of %s as failed, since %s", pending.Version, r.Name, why), Vital: vital,
		Op: r.restateUnchanged(pending, release.StatusFailed, record.MarkedFailed+why),
	}
}

func (r *Run) restateUnchanged(stuck *record.Revision, status release.Status, description string) journal.Op {
	return r.amend(stuck, func(now *record.Revision) (*kube.Object, error) {
		if !IsStuck(now.Info.Status) {
			return nil, nil
		} else if now.Stored.GetResourceVersion() != stuck.Stored.GetResourceVersion() {
			return nil, journal.ErrAtWork
		}
		return now.WithStatus(status, description)
	})
}

// amend edits that very record, as it is when the action is performed.
func (r *Run) amend(revision *record.Revision, edit func(*record.Revision) (*kube.Object, error)) journal.Op {
	return journal.Amend{Prepare: func(ctx context.Context) (*kube.Object, error) {
		if err := r.Store.Changeable(); err != nil {
			return nil, err
		}
		now, err := r.Store.Load(ctx, r.Namespace, r.Name, revision.Version)
		if errors.Is(err, helm.ErrNoRelease) || (err == nil && now.UID != revision.UID) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return edit(now)
	}}
}

// OwnPending marks failed the revision that this run's Helm has left pending, as it does at a hangup, and at any signal during a rollback.
func OwnPending(_ context.Context, r *Run) ([]journal.Action, error) {
	var actions []journal.Action
	for _, revision := range []*record.Revision{r.Outcome.Own, r.Outcome.Later} {
		if revision != nil && revision.Info.Status.IsPending() {
			actions = append(actions, r.markFailed(revision, "its Helm has ended", false))
		}
	}
	return actions, nil
}

// Unlock is `hookorder unlock`. The user vouches that no Helm is at work, so it needs no Lease to name the revision.
func Unlock(ctx context.Context, r *Run) ([]journal.Action, error) {
	pending, err := r.History.Load(ctx, r.History.Last().Version)
	if err != nil {
		return nil, err
	}
	var actions []journal.Action
	switch {
	case r.Holder != nil:
		seize := journal.Seize{Holder: r.Holder, Patience: journal.Abandoned, Takeover: true}
		actions = append(actions, journal.Action{Op: seize, Vital: true})
	case apierrors.IsForbidden(r.LockDoubt): // which no later try would change
		actions = append(actions, journal.Warnf("you may not read Leases, so a run of hookorder that is at work cannot be seen"))
	case r.LockDoubt != nil:
		return nil, fmt.Errorf("%w on %s, for all that can be told: %w", journal.ErrAtWork, r.Name, r.LockDoubt)
	}
	actions = append(actions, r.free(ctx, pending, "it was unlocked")...)
	if hook := pending.Current(); hook != nil && hook.Kind == kube.Job.Kind {
		if job, _ := r.job(ctx, hookRef(pending, hook)); job != nil && job.running() {
			actions = append(actions, journal.Warnf("Job/%s, a hook of that revision, is still running. The next deploy deletes it, unless that has `--fix stuck-hook`, which waits", hook.Name))
		}
	}
	return append(actions, journal.Say(afterUnlocking[pending.Info.Status])), nil
}

// afterUnlocking is the next step, by the status that the revision had.
var afterUnlocking = map[release.Status]string{
	release.StatusPendingInstall: "Run your install again, as `hookorder helm install --replace`. " +
		"`upgrade --install` runs the install hooks only with `--fix failed-install`.",
	release.StatusPendingUpgrade:  "Run your upgrade again. Do not roll back first: that deletes what the revision has created, claims included.",
	release.StatusPendingRollback: "Run your rollback again, with the revision's number, or upgrade.",
	release.StatusUninstalling:    "Run your upgrade again, or uninstall again.",
}

package rescue

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
)

// This file is for a release that stays uninstalling. Helm then refuses every upgrade.

// uninstallEnded is the cause on a record whose uninstall is known to be over. Helm drops it when it next writes that record.
const uninstallEnded = "its uninstall was cut short"

// NoteCutShort notes that this run's uninstall is over, since its Lease goes with it.
func NoteCutShort(ctx context.Context, r *Run) ([]journal.Action, error) {
	hasFailed := r.Event == hooks.PreDelete && r.Outcome.Ran && r.Outcome.Failed
	canBeNoted := r.History != nil && r.Store.Changeable() == nil
	if !hasFailed || !canBeNoted {
		return nil, nil
	}
	last, err := r.History.Load(ctx, r.Revision)
	if err != nil {
		return nil, nil //nolint:nilerr // there is no record to note it on
	}
	isLeaving := func(now *record.Revision) bool { return now.Info.Status == release.StatusUninstalling }
	return r.noteCause(last, uninstallEnded, isLeaving), nil
}

// callOffUninstall gives the revision back its status, and tells what the uninstall had deleted. The next upgrade creates that again.
func (r *Run) callOffUninstall(ctx context.Context, leaving *record.Revision) []journal.Action {
	status, description := release.StatusDeployed, "Marked deployed by hookorder: "+uninstallEnded
	if r.hadFailed(leaving) {
		status, description = release.StatusFailed, record.MarkedFailed+uninstallEnded
	}
	mark := journal.Action{
		Op: r.restateUnchanged(leaving, status, description), Vital: true,
		Verb: journal.Marks, Text: fmt.Sprintf("revision %d of %s as %s, since %s", leaving.Version, r.Name, status, uninstallEnded),
	}
	return []journal.Action{mark, r.deletedBy(ctx, leaving)}
}

// hadFailed reports whether there is a sign of that. The uninstall has overwritten the revision's status and its description.
func (r *Run) hadFailed(leaving *record.Revision) bool {
	hasFailedHook := slices.ContainsFunc(leaving.Hooks, func(hook *release.Hook) bool {
		isLater := record.RunsAt(hook, hooks.Test) || record.RunsAt(hook, hooks.PreDelete) || record.RunsAt(hook, hooks.PostDelete)
		return !isLater && leaving.Ran(hook) && !leaving.Succeeded(hook)
	})
	return hasFailedHook || r.History.Latest(release.StatusDeployed).Version > 0
}

func (r *Run) deletedBy(ctx context.Context, leaving *record.Revision) journal.Action {
	objects, err := leaving.Timeline()
	if err != nil {
		return journal.Warnf("what the uninstall has deleted cannot be told: %v", err)
	}
	ordinary := objects.OrdinaryNodes()
	live, errs := r.getAll(ctx, ordinary)
	var gone, going []string
	for i, n := range ordinary {
		switch {
		case errs[i] != nil:
			return journal.Warnf("what the uninstall has deleted cannot be told: %v", errs[i])
		case live[i] == nil:
			gone = append(gone, n.String())
		case live[i].GetDeletionTimestamp() != nil:
			going = append(going, n.String())
		}
	}
	var lines []string
	if len(gone) > 0 {
		lines = append(lines, "the uninstall has deleted "+list(gone)+". An upgrade creates that anew, without its data")
	}
	if len(going) > 0 {
		lines = append(lines, list(going)+" will go once nothing holds it. Upgrade after that")
	}
	if len(lines) == 0 {
		return journal.Say("the uninstall has deleted none of the release's objects")
	}
	return journal.Warnf("%s", strings.Join(lines, ". "))
}

package standin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// settle clears up once Helm has ended.
func (i *install) settle(status int) {
	ctx := context.WithoutCancel(i.ctx)
	if status != 0 && i.writes && !i.rendered && i.ctx.Err() == nil {
		i.explainPending(ctx)
	}
	if j := i.journal; j != nil {
		j.close(ctx, status != 0 && j.unclaimed(ctx, status))
	}
}

// explainPending tells how to go on after a Helm that was killed.
func (i *install) explainPending(ctx context.Context) {
	name := i.command.Release()
	if name == "" {
		return
	}
	if last, err := i.command.Status(ctx, name, 0); err == nil && last.Info.Status.IsPending() {
		cure := "helm rollback " + name
		if last.Version == 1 {
			cure = "hookorder helm uninstall " + name
		}
		i.sayf("%s is %s. If no other Helm is at work on it, one was killed: run `%s -n %s`, and try again", name, last.Info.Status, cure, last.Namespace)
	}
}

// unclaimed reports whether a Helm that failed has left our writes to nobody:
// it recorded nothing, or the upgrade ended at its hooks. What a failed install
// has recorded, uninstall cleans up.
func (j *journal) unclaimed(ctx context.Context, status int) bool {
	if j.abandoned || len(j.entries) == 0 {
		return true
	}
	recorded, err := j.command.Status(ctx, j.release.Name, j.release.Version)
	switch {
	case errors.Is(err, helm.ErrNoRelease):
		return true
	case err != nil:
		j.sayf("warning: what was created early stays, and a retry will adopt it: %v", err)
		return false
	case recorded.Info.Status.IsPending() && status < helm.SignalStatus: // another Helm's, which may be using them
		return false
	default:
		return j.event == hooks.PreUpgrade && !recorded.Passed(j.event)
	}
}

// close removes the hooks that we stood in for, undoes the other writes if asked, and unlocks.
func (j *journal) close(ctx context.Context, undo bool) {
	if j.lock != nil {
		defer j.lock.release()
	}
	started := slices.ContainsFunc(j.entries, func(e *entry) bool { return e.node.LongRunning() })
	var undone, left []string
	for _, e := range slices.Backward(j.entries) {
		if !undo && !e.hook {
			continue
		}
		live, err := j.cluster.live(ctx, e.wanted)
		switch {
		case err != nil:
		case live == nil || !j.isOurs(e, live):
		case e.database && started, e.before == nil && j.mayHoldData(e.node):
			left = append(left, e.node.String())
		case e.before == nil:
			undone, err = append(undone, e.node.String()), j.cluster.delete(ctx, live)
		default:
			if old := oldKeys(e, live); len(old) > 0 {
				undone, err = append(undone, "the change to "+e.node.String()), j.cluster.setKeys(ctx, live, old)
			}
		}
		if err != nil {
			j.sayf("warning: could not undo the early write of %s: %v", e.node, err)
		}
	}
	if len(undone) > 0 {
		j.Say("took back " + strings.Join(undone, ", "))
	}
	if len(left) > 0 {
		j.Say("left in the cluster, since data may depend on it: " + strings.Join(left, ", ") + ". A retry adopts it")
	}
}

// isOurs reports whether the live object is the one that an entry wrote.
func (j *journal) isOurs(e *entry, live *object) bool {
	switch {
	case e.before != nil:
		return live.GetUID() == e.before.GetUID()
	case e.uid != "":
		return live.GetUID() == e.uid
	default: // the answer to our write was lost
		return j.owns(live)
	}
}

// mayHoldData reports whether deleting an object that we created could lose something.
func (j *journal) mayHoldData(n *graph.Node) bool {
	// Once Helm has run, it may be what uninstall has kept on purpose.
	kept := timeline.Kept(n) && !j.abandoned && j.event == hooks.PreInstall
	return kept || n.Class() == graph.Foundations || n.IsStorage() || n.LongRunning()
}

// oldKeys returns the changes that give a Secret or ConfigMap its keys back as they were.
func oldKeys(e *entry, live *object) keys {
	old, now, changes := keysOf(e.before), keysOf(live), keys{}
	for k := range keysOf(e.wanted) {
		if old[k] == nil && now[k] != nil {
			changes[k] = nil
		}
	}
	for k, value := range old {
		if !e.keysOnly && (now[k] == nil || *now[k] != *value) {
			changes[k] = value
		}
	}
	return changes
}

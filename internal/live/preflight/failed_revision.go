package preflight

import (
	"fmt"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
)

// failedTarget is for a rollback. Without a number Helm takes the revision before the last, whatever became of that.
func (q *inquiry) failedTarget() []check.Finding {
	if q.Event != hooks.PreRollback {
		return nil
	}
	target, err := q.History.Load(q.ctx, q.Target())
	if err != nil || !target.HasFailed() {
		return nil
	}
	way := cure.Advice("upgrade instead: no revision has succeeded")
	if good := q.History.LastGood(q.ctx); good != nil {
		way = cure.Advice("go back to the last that has succeeded: " + q.rollbackTo(good))
	}
	heading := fmt.Sprintf("is revision %d, which this rollback restores, and which had failed", target.Version)
	return []check.Finding{found(check.FailedRevision, q.recordNode(target.Version), heading, nil, way)}
}

// outlivingChanges is for an upgrade. Helm compares it with the deployed revision, and so does not undo what a failed one has applied since.
func (q *inquiry) outlivingChanges() []check.Finding {
	if q.Event != hooks.PreUpgrade || q.History.Last().Version == q.base.Version {
		return nil
	}
	failed, err := q.History.Load(q.ctx, q.History.Last().Version)
	if err != nil || !failed.HasFailed() || failed.Stopped() {
		return nil
	}
	var findings []check.Finding
	for _, change := range failed.ChangesFrom(q.Release) {
		var rows []check.Row
		for _, s := range q.byKey[change.Node.Key] {
			for _, path := range change.FieldsStillIn(s.after) {
				rows = append(rows, check.Row{Name: path})
			}
		}
		if len(rows) > 0 {
			heading := fmt.Sprintf("would keep what revision %d has applied before it failed", failed.Version)
			findings = append(findings, found(check.FailedRevision, change.Node, heading, rows, cure.Run{Command: q.rollbackTo(q.base)}))
		}
	}
	return findings
}

func (q *inquiry) rollbackTo(revision *record.Revision) string {
	return q.Typed("hookorder helm rollback", strconv.Itoa(revision.Version))
}

package diagnose

import (
	"time"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// whilePending tells the way out of a pending revision, unless its run is known to be alive.
func (s *situation) whilePending() []string {
	pending := s.last.revision
	var lines []string
	if s.setting.isDeploy() {
		lines = append(lines, pending.Since())
	}
	if s.isAtWork() {
		return append(lines, "A run of hookorder is at work on it now. Wait for that to end.")
	}
	lines = append(lines, "If no Helm is at work on it any more, free it with "+s.typed(s.history, "hookorder unlock")+". That deletes nothing.")
	if s.setting.Command.Renders() {
		lines = append(lines, "With `hookorder --fix pending-release helm ...`, a run takes over by itself from a run of hookorder that has died.")
	}
	return lines
}

// isAtWork reports whether another run has made the latest revision, and is seen to renew its Lease.
func (s *situation) isAtWork() bool {
	isOwn := s.setting.isDeploy() && (s.Revision != nil || s.setting.Command.Uninstalls())
	if isOwn {
		return false
	}
	ref := journal.LeaseRef(s.history.Namespace, s.history.Name)
	first, _ := s.setting.Cluster.Get(s.ctx, ref)
	if first == nil || !(&journal.Holder{Lease: first}).Made(s.last.revision) {
		return false
	}
	const pause = 250 * time.Millisecond
	for start := time.Now(); time.Since(start) < journal.Abandoned/3 && kube.Sleep(s.ctx, pause); {
		if now, _ := s.setting.Cluster.Get(s.ctx, ref); now != nil && now.GetResourceVersion() != first.GetResourceVersion() {
			return true
		}
	}
	return false
}

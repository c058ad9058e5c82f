package diagnose

import (
	"cmp"
	"regexp"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

var rollbackStopped = &explain.Kind{Reason: "dropped-object", Says: "has stopped Helm's rollback"}

// droppedError matches Helm's complaint of an object that the failed revision no longer has. Helm 4.1 words it the second way.
var droppedError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:no|original object) (\w+) with the name "([^"]+)" (?:not )?found`)
})

// droppedObject is for a rollback after an upgrade that stopped in its hooks.
func (s *situation) droppedObject() []explain.Cause {
	if s.last == nil || s.last.first != hooks.PreRollback {
		return nil
	}
	match, good := droppedError().FindStringSubmatch(s.Error), s.history.LastGood(s.ctx)
	if match == nil || good == nil {
		return nil
	}
	target := good.Version
	if command := s.setting.Command; command.Verb() == "rollback" {
		target = cmp.Or(command.RollbackTarget(), target)
	}
	object := kube.Kind{Kind: match[1]}.Named(s.history.Namespace, match[2])
	found := rollbackStopped.Of(object, "the failed revision dropped it, and never got as far as deleting it")
	return []explain.Cause{found.Then("Nothing is lost. A second rollback gets past it: %s.", s.rollbackTo(target))}
}

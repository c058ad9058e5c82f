package rescue

import (
	"context"
	"regexp"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
)

// Target returns the revision that a rollback restores.
func (r *Run) Target() int {
	if words := r.Command.Words(); len(words) > 2 {
		if version, _ := strconv.Atoi(words[2]); version != 0 {
			return version
		}
	}
	return r.Revision - 2
}

// droppedObject matches Helm's complaint of an object that the failed revision no longer has. Helm 4.1 words it the second way.
const droppedObject = `(?:no|original object) (\w+) with the name "([^"]+)" (?:not )?found`

// RollbackAdvice explains the failure of a rollback after an upgrade that stopped in its hooks.
func RollbackAdvice(_ context.Context, r *Run) ([]journal.Action, error) {
	if !r.Outcome.Failed {
		return nil, nil
	}
	match := regexp.MustCompile(droppedObject).FindStringSubmatch(r.Outcome.Stderr)
	target := r.Target()
	if r.Outcome.Later != nil {
		target = r.LastGood()
	} else if r.Event != hooks.PreRollback {
		return nil, nil
	}
	if match == nil {
		return nil, nil
	}
	// The number is needed: the revision before is now the one that failed.
	return []journal.Action{journal.Say(
		"Helm has stopped its rollback at "+match[1]+"/"+match[2]+": the failed revision dropped that, and never got as far as deleting it",
		"Nothing is lost. A second rollback gets past it: "+r.Typed("hookorder helm rollback", strconv.Itoa(target))+".")}, nil
}

// LastGood returns the revision that --atomic rolls back to, or 0.
func (r *Run) LastGood() int { return r.History.Latest("deployed", "superseded").Version }

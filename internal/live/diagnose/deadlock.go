package diagnose

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// withUnstartedHook adds a step to a cause, if its workload may be waiting for a hook that Helm starts only after the wait.
func (x *examination) withUnstartedHook(c explain.Cause) explain.Cause {
	mayWait := c.Awaited.Hook == "" && slices.Contains(c.Kind.Rules, "wait-deadlock")
	if !mayWait || !x.waits || x.setting.Command.On("no-hooks") || x.asked("wait-deadlock") {
		return c
	}
	last := timeline.After(x.first)
	for _, hook := range x.revision.Hooks {
		_, awaited := x.awaitedHook(hook)
		if awaited && record.RunsAt(hook, last) && !record.RunsAt(hook, x.first) && !x.revision.Ran(hook) {
			return c.Then("%s/%s (%s hook) has not been started, as it is only once the workloads are ready. "+
				"If this waits for it, run `hookorder --fix wait-deadlock helm ...`.", hook.Kind, hook.Name, last)
		}
	}
	return c
}

package diagnose

import (
	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/record"
)

var testFailed = &explain.Kind{Reason: "failed", Says: "has failed as a test"}

// failedTests returns the causes of the tests that the last `helm test` has seen fail.
func (x *examination) failedTests() []explain.Cause {
	var causes []explain.Cause
	for _, hook := range x.revision.Hooks {
		test, awaited := x.awaitedHook(hook)
		if !awaited || !record.RunsAt(hook, hooks.Test) || !x.revision.Ran(hook) || hook.LastRun.Phase != release.HookPhaseFailed {
			continue
		}
		test.Hook = hooks.Test
		found := x.stateOf(test).Causes
		if len(found) == 0 {
			found = x.reveal(testFailed.Of(test.Ref, "Helm has recorded that, and its pod no longer tells why"))
		}
		causes = append(causes, found...)
	}
	return x.withLogs(causes)
}

package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/record"
)

// State tells what a failure has left, and the next step. verb is that of the command that has just failed, or "".
func State(ctx context.Context, history *record.History, setting Setting, verb string) []string {
	last, deployed := history.Last(), history.Latest(release.StatusDeployed)
	where := history.Name + " " + setting.Command.Place(history.Namespace)
	again := "Fix the cause and run " + cmp.Or(map[bool]string{true: "the same command"}[verb != ""], "your deploy") + " again."
	if last.Version == 0 {
		return []string{"The release has been uninstalled. " + again}
	}
	revision, err := history.Load(ctx, last.Version)
	if err != nil {
		return nil
	}
	if verb == "install" {
		again = "Fix the cause and run the same command with --replace."
	}
	switch status := revision.Info.Status; {
	case status == release.StatusUninstalling:
		return []string{fmt.Sprintf("The release stays uninstalling. Fix the cause and uninstall again, or skip the hooks: `hookorder helm uninstall %s --no-hooks`.", where)}
	case status.IsPending():
		return []string{fmt.Sprintf("If no Helm is at work on it any more, free it with `hookorder unlock %s`. That deletes nothing.", where)}
	case status == release.StatusDeployed && verb != "" && strings.HasPrefix(revision.Info.Description, "Rollback"):
		return []string{fmt.Sprintf("The release has been rolled back, as revision %d. %s", last.Version, again)}
	case status != release.StatusFailed:
		return nil
	case revision.Stopped() && deployed.Version > 0:
		return []string{fmt.Sprintf("Revision %d is still running. %s", deployed.Version, again)}
	case revision.Stopped():
		return []string{fmt.Sprintf("Revision %d is marked failed, and Helm has applied none of its objects. %s", last.Version, again)}
	}
	return []string{fmt.Sprintf("Revision %d is marked failed. What Helm has applied of it stays in the cluster. %s", last.Version, again)}
}

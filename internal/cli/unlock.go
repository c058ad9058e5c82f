package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/standin"
)

func (a *app) unlockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unlock RELEASE",
		Short: "Free a release that is stuck in pending or uninstalling",
		Long: `Mark the revision that a killed Helm has left pending as failed, so that the next
upgrade can go on. Free a release whose uninstall was cut short in the same way,
and say what that has deleted. It deletes nothing, and never rolls back.

It refuses, with exit status 1, while a run of hookorder is at work on the release.
It cannot see plain Helm, so make sure that none is.`,
		Example:           `  hookorder unlock shop -n shop`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeReleases,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.settings(cmd)
			if err != nil {
				return err
			}
			command := clusterCommand(cmd, s)
			if err = standin.Unlock(interruptible(cmd.Context()), kube.Connect(command), command, args[0], a.console().Tell); errors.Is(err, journal.ErrAtWork) {
				return failure{err}
			}
			return err
		},
	}
	a.clusterFlags(cmd)
	return cmd
}

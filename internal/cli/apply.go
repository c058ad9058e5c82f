package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/live/apply"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

func (a *app) applyCommand() *cobra.Command {
	applier := apply.Applier{Progress: a.say}
	cmd := &cobra.Command{
		Use:   "apply [--timeout D] [-- KUBECTL ARGS]",
		Short: "Apply stdin stage by stage with kubectl, waiting for each stage's Jobs",
		Long: `Apply the output of --target marketplace with the kubectl on PATH. Each stage's
Jobs must succeed before the next stage starts. Jobs of an earlier run are
replaced, and what was hook-succeeded is deleted.`,
		Example: `  helm template shop ./chart -n shop | hookorder --target marketplace -n shop | hookorder apply -- -n shop`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
				return errors.New("apply reads stdin; put kubectl's arguments after --")
			case applier.Timeout <= 0:
				return errors.New("--timeout must be more than zero")
			case applier.LogLines < 0 || applier.LogLines > maxLogLines:
				return fmt.Errorf("--log-lines must be from 0 to %d", maxLogLines)
			case isTerminal(a.stdin):
				return errNoInput
			}
			if applier.Kubectl, err = apply.NewKubectl(args, a.stdout, a.stderr); err != nil {
				return err
			}
			stream, err := manifest.Read(a.stdin)
			if err != nil {
				return err
			}
			rollout, err := apply.NewRollout(stream)
			if err != nil {
				return err
			}
			for _, test := range rollout.Tests {
				a.say("not applying " + test.String() + ", a test hook")
			}
			causes, err := applier.Run(interruptible(cmd.Context()), rollout)
			if err == nil {
				return nil
			}
			a.alert(message(strings.Split(err.Error(), "\n")))
			a.console().Tell(event.Summary{Causes: causes})
			return exitStatus(exitFailed)
		},
	}
	cmd.Flags().DurationVar(&applier.Timeout, "timeout", 5*time.Minute, "how long to wait for the Jobs of each stage")
	cmd.Flags().IntVar(&applier.LogLines, "log-lines", observe.DefaultLogLines, "how many `lines` of a failed Job's log to show; 0 for none")
	return cmd
}

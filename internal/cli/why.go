package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/diagnose"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/report"
)

// An exitStatus ends the program with no further word.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func (a *app) whyCommand() *cobra.Command {
	formats := []string{"text", "json"}
	var everywhere bool
	var failOn string
	cmd := &cobra.Command{
		Use:   "why RELEASE...",
		Short: "Tell why a release hangs, has failed or is not ready",
		Long: `Follow what Helm waits for to the cause of its trouble, and say what to do next.
It only reads, and works for any release that has a Helm record: Terraform's and
Flux's too. A name may be a glob.

The exit status is 0 if each release is deployed, with all its objects there and
ready, 1 if one is not, and 2 if that cannot be told.`,
		Example: `  hookorder why shop -n shop
  hookorder why -A                  # a line for each release, and details for those in trouble`,
		ValidArgsFunction: a.completeReleases,
		RunE: func(cmd *cobra.Command, globs []string) error {
			s, err := a.settings(cmd)
			write, formatErr := choose(s.Format, formats, report.Diagnoses.Text, report.Diagnoses.JSON)
			if err = errors.Join(err, formatErr); err != nil {
				return err
			} else if failOn != "error" && failOn != "warning" {
				return fmt.Errorf("--fail-on is %q, and why takes error or warning", failOn)
			} else if len(globs) == 0 && !everywhere {
				return errors.New("why needs the name of a release, a glob such as '*', or -A")
			}
			diagnoses, err := examine(cmd.Context(), s, clusterCommand(cmd, s), globs, everywhere)
			if err != nil {
				return err
			} else if err := write(diagnoses, a.stdout); err != nil {
				return fmt.Errorf("writing the diagnosis: %w", err)
			}
			return verdictOn(diagnoses, failOn == "warning")
		},
	}
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "look in every namespace")
	cmd.Flags().StringVar(&failOn, "fail-on", "error", "with the `severity` warning, exit 1 at a warning too")
	complete(cmd, "fail-on", "error", "warning")
	a.formatFlag(cmd, formats)
	a.logLinesFlag(cmd)
	a.clusterFlags(cmd)
	return cmd
}

// verdictOn returns the exit status of `why`, or nil for 0.
func verdictOn(diagnoses report.Diagnoses, mindsWarnings bool) error {
	var verdict error
	for _, d := range diagnoses {
		switch {
		case d.Health == diagnose.Unhealthy, mindsWarnings && len(d.Warnings) > 0:
			return exitStatus(exitFailed)
		case d.Health == diagnose.Unknown:
			verdict = exitStatus(exitBadInput)
		}
	}
	return verdict
}

// clusterFlags adds the flags of a command that works on live releases alone.
func (a *app) clusterFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&a.flags.Namespace, "namespace", "n", "", "the release's `namespace` (default: as for Helm)")
	addClusterFlags(cmd)
	f.StringVar(&a.configFile, "config", "", "read settings from the YAML `file`; flags win")
}

// addClusterFlags adds each of Helm's flags that chooses the cluster or the user, and returns their values by name.
func addClusterFlags(cmd *cobra.Command) map[string]*[]string {
	values := map[string]*[]string{}
	for _, name := range helm.ClusterFlags() {
		values[name] = cmd.Flags().StringArray(name, nil, "as for Helm")
		if name != "kubeconfig" && name != "kube-context" { // the rest would crowd the help
			hide(cmd, name)
		}
	}
	cmd.Flags().Lookup("kube-context").Usage = "as for Helm, and so are its other --kube-* flags"
	cmd.Flags().Lookup("kube-insecure-skip-tls-verify").NoOptDefVal = "true"
	return values
}

// clusterCommand returns a Helm command line with the flags that choose the cluster. Helm itself is needed only for an SQL driver.
func clusterCommand(cmd *cobra.Command, s settings) helm.Command {
	program, _ := helm.Find()
	command := helm.Parse(program, nil)
	for _, name := range helm.ClusterFlags() {
		values, _ := cmd.Flags().GetStringArray(name) // none, for a command that lacks the flag
		for _, value := range values {
			command = command.With(name, value)
		}
	}
	if s.Namespace != "" {
		command = command.With("namespace", s.Namespace)
	}
	return command
}

// liveOptions returns those for a release in the cluster, whose name and namespace are what they are.
func (s settings) liveOptions(name, namespace string) engine.Options {
	s.Release, s.Namespace = name, namespace
	return s.statedOptions()
}

// examine diagnoses each release that a glob matches.
func examine(ctx context.Context, s settings, command helm.Command, globs []string, everywhere bool) (report.Diagnoses, error) {
	cluster := kube.Connect(command)
	namespace, where := cluster.Namespace, "in the namespace "+cluster.Namespace+": name another with -n, or pass -A"
	if everywhere {
		namespace, where = "", "in any namespace"
	}
	histories, err := record.NewStore(cluster.Reader(), command).Histories(ctx, namespace)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's records: %w", err)
	}
	matches := func(glob string) func(*record.History) bool {
		return func(h *record.History) bool {
			ok, _ := path.Match(glob, h.Name)
			return ok && (glob == h.Name || h.Last().Status != "uninstalled")
		}
	}
	if len(globs) == 0 {
		globs = []string{"*"}
	}
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("%q: %w", glob, err)
		} else if !slices.ContainsFunc(histories, matches(glob)) {
			return nil, fmt.Errorf("%q matches no release %s. A failed install under --atomic leaves none", glob, where)
		}
	}
	var diagnoses report.Diagnoses
	var examiner *diagnose.Examiner
	for i, h := range histories {
		if i == 0 || h.Namespace != histories[i-1].Namespace { // which lets go of the last one's pods
			examiner = diagnose.NewExaminer(ctx, diagnose.Setting{
				Cluster: cluster.Reader(), Mask: &mask.Mask{}, Command: command, LogLines: s.logLines(),
				Options: s.liveOptions,
			})
		}
		if histories[i] = (&record.History{Namespace: h.Namespace}); slices.ContainsFunc(globs, func(glob string) bool { return matches(glob)(h) }) {
			diagnoses = append(diagnoses, examiner.Examine(h))
		}
	}
	return diagnoses, nil
}

func (a *app) completeReleases(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	command := clusterCommand(cmd, a.flags)
	cluster := kube.Connect(command)
	histories, _ := record.NewStore(cluster.Reader(), command).Histories(cmd.Context(), cluster.Namespace)
	var names []string
	for _, h := range histories {
		names = append(names, h.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

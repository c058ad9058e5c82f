package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/postrender"
)

const maxLogLines = 1000

var fixNames = []string{
	postrender.FixPendingRelease, postrender.FixStuckHook, postrender.FixWaitDeadlock, postrender.FixEarlyDatabase, postrender.FixEarlyWebhook,
	postrender.FixImmutableJob, postrender.FixFreshConfig, postrender.FixDefaultAccount, postrender.FixSubjectNamespace, postrender.FixFinalizers + "=",
}

// settings are the flags, and the keys of the config file.
type settings struct {
	postrender.Options
	Report       string            `json:"report"`
	Format       string            `json:"format"`
	SourceRoot   string            `json:"source-root"`
	BaselineFile string            `json:"baseline"`
	LogLines     *int              `json:"log-lines"`
	FailFast     patience          `json:"fail-fast"`
	Notes        bool              `json:"notes"`
	Repaired     bool              `json:"repaired"`
	Releases     []releaseSettings `json:"releases"`
}

func (s settings) logLines() int {
	if s.LogLines == nil {
		return explain.DefaultLogLines
	}
	return *s.LogLines
}

func (a *app) logLinesFlag(cmd *cobra.Command) {
	a.flags.LogLines = cmd.Flags().Int("log-lines", explain.DefaultLogLines, "how many `lines` of a container's log to show; 0 for none")
}

// deployFlags adds the flags that only `hookorder helm` has.
func (a *app) deployFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&a.flags.FailFast, "fail-fast", "stop waiting once a cause that needs a person has lasted this long")
	cmd.Flags().Lookup("fail-fast").NoOptDefVal = defaultPatience.String()
	a.logLinesFlag(cmd)
}

// sharedFlags adds the flags of every command that reads a release.
func (a *app) sharedFlags(cmd *cobra.Command) {
	f, s := cmd.Flags(), &a.flags
	f.SortFlags = false
	f.StringVar((*string)(&s.Target), "target", "", "the `installer` to write for: auto (default), annotate, helm4, order, argocd or marketplace")
	f.StringVar(&s.Release, "release", "", "the release's `name` (default: from Helm's command line)")
	f.StringVarP(&s.Namespace, "namespace", "n", "", "the release's `namespace` (default: from Helm's command line)")
	f.BoolVar(&s.ClientSide, "client-side", false, "Helm 4 installs without server-side apply: add no lasting copies")
	f.StringVar(&s.Scope, "scope", "", "`which` RBAC and accounts to bring forward: all (default), or those needed by hooks")
	f.StringVar(&s.Order, "order", "", "the `order` of RBAC: roles-first (default) or accounts-first")
	f.StringArrayVar(&s.Deployers, "deployer", nil, "turn the Jobs that match the `glob` into hooks whose rights end with them (repeatable)")
	f.StringSliceVar(&s.Fixes, "fix", nil, "make a `fix` (repeatable):\n"+listed(fixNames)+"RESOURCE.GROUP")
	f.StringSliceVar(&s.HelmFlags, "helm-flag", nil, "a `flag` that Helm is given, such as take-ownership (default: from Helm's command line)")
	f.StringVar((*string)(&s.FailOn), "fail-on", "", "exit 1 at findings of this `severity`: error, warning, note or none (default: error for check, else none)")
	f.StringSliceVar(&a.ignored, "ignore", nil, "leave out the findings of a `rule` (repeatable)")
	f.StringVar(&s.Report, "report", "", "write findings, changes and any error to the `file`, as JSON")
	f.StringVar(&a.configFile, "config", "", "read settings from the YAML `file`; flags win")
	complete(cmd, "target", "auto", "annotate", "helm4", "order", "argocd", "marketplace")
	complete(cmd, "scope", "all", "needed")
	complete(cmd, "order", "roles-first", "accounts-first")
	complete(cmd, "fix", fixNames...)
	complete(cmd, "helm-flag", postrender.HelmFlags()...)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("ignore", completeRules))
	complete(cmd, "fail-on", "error", "warning", "note", "none")
}

func completeRules(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var rules []string
	for _, rule := range check.Rules() {
		rules = append(rules, cobra.CompletionWithDesc(rule.Name, rule.Summary))
	}
	return rules, cobra.ShellCompDirectiveNoFileComp
}

// listed joins names in short lines.
func listed(names []string) string {
	var lines []string
	for few := range slices.Chunk(names, 4) {
		lines = append(lines, strings.Join(few, ", "))
	}
	return strings.Join(lines, ",\n")
}

// hide leaves flags out of a command's help. It accepts them, so that one set of arguments serves all commands, and ignores them.
func hide(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.Flags().MarkHidden(name))
	}
}

func (a *app) formatFlag(cmd *cobra.Command, names []string) {
	cmd.Flags().StringVar(&a.flags.Format, "format", "", "the output `format`: "+strings.Join(names, ", ")+" (default "+names[0]+")")
	complete(cmd, "format", names...)
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// settings lays the flags over the environment, and that over the config file.
func (a *app) settings(cmd *cobra.Command) (settings, error) {
	s, err := readConfig(a.configFile)
	return a.withFlags(cmd, s, err)
}

// withFlags is [app.settings] for a config that has been read, with any error in that.
func (a *app) withFlags(cmd *cobra.Command, s settings, err error) (settings, error) {
	f := a.flags
	s.Target = cmp.Or(f.Target, postrender.Target(os.Getenv("HOOKORDER_TARGET")), s.Target)
	s.Release, s.Namespace = cmp.Or(f.Release, s.Release), cmp.Or(f.Namespace, s.Namespace)
	s.Scope, s.Order, s.FailOn = cmp.Or(f.Scope, s.Scope), cmp.Or(f.Order, s.Order), cmp.Or(f.FailOn, s.FailOn)
	s.Report, s.Format, s.SourceRoot = cmp.Or(f.Report, s.Report), cmp.Or(f.Format, s.Format), cmp.Or(f.SourceRoot, s.SourceRoot)
	s.Deployers, s.Fixes = slices.Concat(s.Deployers, f.Deployers), slices.Concat(s.Fixes, f.Fixes)
	s.Notes, s.Repaired = s.Notes || f.Notes, s.Repaired || f.Repaired
	for _, rule := range a.ignored {
		s.Ignore = append(s.Ignore, postrender.Ignore{Rule: rule})
	}
	s.BaselineFile = cmp.Or(f.BaselineFile, s.BaselineFile)
	s.HelmFlags = slices.Concat(s.HelmFlags, f.HelmFlags)
	if cmd.Flags().Changed("client-side") {
		s.ClientSide = f.ClientSide
	}
	if cmd.Flags().Changed("log-lines") {
		s.LogLines = f.LogLines
	}
	if cmd.Flags().Changed("fail-fast") {
		s.FailFast = f.FailFast
	}
	if lines := s.logLines(); lines < 0 || lines > maxLogLines {
		err = errors.Join(err, fmt.Errorf("log-lines must be from 0 to %d", maxLogLines))
	}
	if s.Target == postrender.TargetAuto {
		s.Target = ""
	}
	return s, cmp.Or(err, s.Validate())
}

// writeReport writes the --report file, if one is asked for, and returns the
// error that the run ends with.
func (s settings) writeReport(releases []report.Release, runErr error) error {
	if s.Report == "" {
		return runErr
	}
	r := report.Report{Releases: releases}
	if !isFindings(runErr) {
		r.Err = runErr
	}
	file, err := os.Create(s.Report)
	if err == nil {
		err = errors.Join(r.JSON(file), file.Close())
	}
	if err != nil {
		return errors.Join(r.Err, fmt.Errorf("writing the report: %w", err))
	}
	return runErr
}

func isFindings(err error) bool {
	var findings *postrender.FindingsError
	return errors.As(err, &findings)
}

package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/repair/target"
)

func (a *app) logLinesFlag(cmd *cobra.Command) {
	a.flags.LogLines = cmd.Flags().Int("log-lines", observe.DefaultLogLines, "how many `lines` of a container's log to show; 0 for none")
}

// deployFlags adds the flags that only `hookorder helm` has.
func (a *app) deployFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&a.flags.FailFast, "fail-fast", "stop waiting once a cause that needs a person has lasted this long")
	cmd.Flags().Lookup("fail-fast").NoOptDefVal = defaultPatience.String()
	cmd.Flags().Var(&a.flags.Preflight, "preflight", "what to do if the cluster would refuse the deploy: stop (default), warn, or off to ask nothing")
	a.logLinesFlag(cmd)
}

// sharedFlags adds the flags of every command that reads a release.
func (a *app) sharedFlags(cmd *cobra.Command) {
	f, s := cmd.Flags(), &a.flags
	f.SortFlags = false
	f.StringVar(&s.Target, "target", "", "the `installer` to write for: auto (default), "+strings.Join(target.Names(), ", "))
	f.StringVar(&s.Release, "release", "", "the release's `name` (default: from Helm's command line)")
	f.StringVarP(&s.Namespace, "namespace", "n", "", "the release's `namespace` (default: from Helm's command line)")
	f.BoolVar(&s.ClientSide, "client-side", false, "Helm 4 installs without server-side apply: add no lasting copies")
	f.StringVar((*string)(&s.Scope), "scope", "", "`which` RBAC and accounts to bring forward: all (default), or those needed by hooks")
	f.StringVar(&s.Order, "order", "", "the `order` of RBAC: roles-first (default) or accounts-first")
	f.StringArrayVar((*[]string)(&s.Deployers), "deployer", nil, "turn the Jobs that match the `glob` into hooks whose rights end with them (repeatable)")
	f.StringSliceVar((*[]string)(&s.Fixes), "fix", nil, "make a `fix` (repeatable):"+fixHelp())
	f.StringSliceVar((*[]string)(&s.HelmFlags), "helm-flag", nil, "a `flag` that Helm is given, such as take-ownership (default: from Helm's command line)")
	f.StringVar((*string)(&s.FailOn), "fail-on", "", "exit 1 at findings of this `severity`: error, warning, note or none (default: error for check, else none)")
	f.StringSliceVar(&a.ignored, "ignore", nil, "leave out the findings of a `rule` (repeatable)")
	f.StringVar(&s.Report, "report", "", "write findings, changes, any error and how a deploy went to the `file`, as JSON")
	f.StringVar(&a.configFile, "config", "", "read settings from the YAML `file`; flags win")
	complete(cmd, "target", append([]string{engine.Auto}, target.Names()...)...)
	complete(cmd, "scope", "all", "needed")
	complete(cmd, "order", "roles-first", "accounts-first")
	complete(cmd, "fix", fixCompletions()...)
	complete(cmd, "helm-flag", engine.HelmFlags()...)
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

// fixHelp has a line for each fix.
func fixHelp() string {
	var help strings.Builder
	for _, f := range knownFixes() {
		fmt.Fprintf(&help, "\n  %-25s  %s", f.Usage(), f.Help)
	}
	return help.String()
}

func fixCompletions() []string {
	var completions []string
	for _, f := range knownFixes() {
		start := f.Name
		if f.Argument != nil {
			start += "="
		}
		completions = append(completions, cobra.CompletionWithDesc(start, f.Help))
	}
	return completions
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

// Package cli is hookorder's commands and flags.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/report"
)

// The exit statuses.
const (
	exitFailed   = 1 // findings at or above --fail-on, or a failed apply
	exitBadInput = 2 // or usage, or output that cannot be written
)

// A failure is an error in the release or the cluster, not in how hookorder was called.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// An app is one run of the program.
type app struct {
	stdin, stdout, stderr *os.File
	flags                 settings
	configFile            string
	ignored               []string // rules
	standsIn              bool     // for Helm, so its stderr is the user's
}

// Main runs the program and returns its exit status.
func Main() int {
	// A closed stdout is then an error with a message, not a silent death.
	signal.Ignore(syscall.SIGPIPE)
	deferCollection()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	status, err := a.run(os.Args)
	switch {
	case err == nil:
		return status
	case isFindings(err): // they have been shown
		return exitFailed
	}
	if silent, ok := errors.AsType[exitStatus](err); ok {
		return int(silent)
	}
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = report.Plain(line)
	}
	a.alert("hookorder: " + strings.Join(lines, "\n  ") + "\n")
	// To a caller of helm-diff with that flag, status 2 means "there are changes", and helmfile would deploy them.
	diffs := slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "--detailed-exitcode") })
	if status != 0 {
		return status
	} else if diffs || errors.As(err, new(failure)) {
		return exitFailed
	}
	return exitBadInput
}

func (a *app) run(args []string) (status int, err error) {
	if socket := os.Getenv(kube.LoginVariable); socket != "" && len(args) == 1 {
		return 0, kube.AskForLogin(socket)
	}
	if socket := os.Getenv(relay.Variable); socket != "" && len(args) == 1 {
		if err := a.relay(socket); err != nil { // `hookorder helm` has told the user, and Helm 3 adds this
			a.say(err.Error())
			return exitFailed, nil
		}
		return 0, nil
	}
	if own, helmArgs, ok := a.asHelm(args); ok {
		a.standsIn = true
		return a.runHelm(own, helmArgs)
	}
	return 0, a.command().Execute()
}

func (a *app) command() *cobra.Command {
	root := a.renderCommand()
	root.Version = Version()
	root.SetVersionTemplate("hookorder {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	cobra.EnableCommandSorting = false
	group("A deploy hangs or has failed:", a.whyCommand(), a.unlockCommand())
	group("Deploy:", helmCommand(), a.applyCommand())
	group("Find and repair a chart's faults:", a.checkCommand(), a.planCommand(), a.patchCommand(), a.chartCommand())
	group("Set up:", a.pluginCommand(), versionCommand())
	root.SetHelpCommandGroupID("Set up:")
	root.SetCompletionCommandGroupID("Set up:")
	return root
}

// say writes a line for the user on stderr.
func (a *app) say(line string) {
	_, _ = io.WriteString(a.stderr, "hookorder: "+report.Plain(line)+"\n")
}

// alert writes text that the user must see. Helm hides a post-renderer's
// stderr, so under Helm the text also goes to the controlling terminal.
func (a *app) alert(text string) {
	_, _ = io.WriteString(a.stderr, text) // there is nowhere left to report a failure
	if a.standsIn || isTerminal(a.stderr) || caller.Find().Helm == nil && !caller.AsPlugin() {
		return
	}
	toTerminal(text)
}

// toTerminal writes to the controlling terminal, if there is one.
func toTerminal(text string) {
	if tty, err := os.OpenFile(terminalDevice(), os.O_WRONLY, 0); err == nil {
		_, _ = io.WriteString(tty, text)
		_ = tty.Close()
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func wantsColor(f *os.File) bool {
	return isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// choose returns the format of that name. The first is the default.
func choose[F any](name string, names []string, formats ...F) (F, error) {
	for i := range names {
		if name == names[i] || name == "" {
			return formats[i], nil
		}
	}
	return formats[0], fmt.Errorf("format %q is not one of %s", name, strings.Join(names, ", "))
}

// Package helm runs the user's Helm, and reads its command line.
package helm

import (
	"slices"
	"strconv"
	"strings"
)

// A Command is what Helm's command line states plainly. A wrong release
// name would end up in ownership metadata, so any doubt leaves a field empty.
type Command struct {
	Release        string
	Namespace      string
	ClientSide     bool // --server-side=false
	ForceConflicts bool

	program string // as it was started
}

// switches are Helm's flags that take no separate value. A test holds them
// against the help of each real Helm.
var switches = []string{
	"atomic", "cleanup-on-fail", "create-namespace", "debug", "dependency-update", "devel",
	"disable-openapi-validation", "dry-run", "enable-dns", "force", "force-conflicts", "force-replace",
	"generate-name", "help", "hide-notes", "hide-secret", "include-crds", "insecure-skip-tls-verify",
	"install", "is-upgrade", "kube-insecure-skip-tls-verify", "no-hooks", "pass-credentials", "plain-http",
	"release-name", "render-subchart-notes", "replace", "reset-then-reuse-values", "reset-values",
	"reuse-values", "rollback-on-failure", "server-side", "skip-crds", "skip-schema-validation", "skip-tests",
	"take-ownership", "validate", "verify", "wait", "wait-for-jobs",
}

// shortSwitches are -g, -h and -i.
const shortSwitches = "ghi"

// Parse reads a command line, which starts with the program.
func Parse(line []string) *Command {
	command, args := Command{program: line[0]}, line[1:]
	var words []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			words = append(words, args...)
			break
		}
		if !strings.HasPrefix(arg, "-") {
			words = append(words, arg)
			continue
		}
		name, value, hasValue := splitFlag(arg)
		// upgrade's --server-side is a choice of three, and install's a switch.
		isSwitch := name == "" || slices.Contains(switches, name) && (name != "server-side" || !slices.Contains(words, "upgrade"))
		// A flag that is new to us may be a switch, so a flag after it is not its value.
		if !hasValue && !isSwitch && len(args) > 0 && (name == "post-renderer-args" || args[0] == "-" || !strings.HasPrefix(args[0], "-")) {
			value, args = args[0], args[1:]
		}
		on, err := strconv.ParseBool(value)
		switch name {
		case "namespace", "n":
			command.Namespace = value
		case "server-side":
			command.ClientSide = err == nil && !on
		case "force-conflicts":
			command.ForceConflicts = err != nil || on
		}
	}
	if len(words) == 3 && slices.Contains([]string{"install", "upgrade", "template"}, words[0]) {
		command.Release = words[1]
	}
	return &command
}

// splitFlag reads --name, --name=value, -n, -nvalue and -n=value. Short
// switches before the name are dropped.
func splitFlag(arg string) (name, value string, hasValue bool) {
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		return strings.Cut(long, "=")
	}
	short := strings.TrimLeft(arg[1:], shortSwitches)
	if len(short) <= 1 {
		return short, "", false
	}
	return short[:1], strings.TrimPrefix(short[1:], "="), true
}

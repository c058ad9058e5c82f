// Package helm runs the user's Helm, and reads its command line.
package helm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Command is a command line of Helm. Its methods return changed copies.
type Command struct {
	Program string
	Env     []string // on top of this process's
	// Sheltered keeps from Helm the signals that a terminal sends to all of a job.
	Sheltered bool

	args []arg
	held *held
	// seen has the variables that tell what Helm is really given, if Program is a script around it.
	seen map[string]string
}

// An arg is a flag with its value, or a word.
type arg struct {
	flag  string   // the long name; "" for a word
	value string   // "true" for a bare switch
	raw   []string // as it was written
}

// endOfFlags is the name of the argument "--".
const endOfFlags = "--"

// Parse reads Helm's arguments.
func Parse(program string, args []string) Command {
	c, flagsEnded := Command{Program: program}, false
	for len(args) > 0 {
		first := args[0]
		args = args[1:]
		switch {
		case flagsEnded || first == "-" || !strings.HasPrefix(first, "-"):
			c.args = append(c.args, arg{"", first, []string{first}})
		case first == endOfFlags:
			c.args, flagsEnded = append(c.args, arg{endOfFlags, "", []string{first}}), true
		default:
			a, hasValue := c.readFlag(first)
			if !hasValue && len(args) > 0 && c.takesValue(a.flag, args[0]) {
				a.value, a.raw, args = args[0], append(a.raw, args[0]), args[1:]
			}
			c.args = append(c.args, a)
		}
	}
	return c
}

// readFlag reads --name, --name=value, -n, -nvalue and -n=value. Short switches
// before the name, as in -if, are added to the command.
func (c *Command) readFlag(text string) (a arg, hasValue bool) {
	if long, ok := strings.CutPrefix(text, "--"); ok {
		name, value, hasValue := strings.Cut(long, "=")
		if !hasValue {
			value = "true"
		}
		return arg{name, value, []string{text}}, hasValue
	}
	name, rest := cmp.Or(shortFlags[text[1]], text[1:2]), text[2:]
	switch {
	case rest == "":
		return arg{name, "true", []string{text}}, false
	case rest[0] != '=' && rest[0] != '-' && slices.Contains(switches, name) && shortFlags[rest[0]] != "":
		c.args = append(c.args, arg{name, "true", []string{text[:2]}})
		return c.readFlag("-" + rest)
	default:
		return arg{name, strings.TrimPrefix(rest, "="), []string{text}}, true
	}
}

func (c Command) takesValue(flag, next string) bool {
	diffs := c.Verb() == "diff"
	switch {
	case diffs && slices.Contains(diffSwitches, flag):
		return false
	case diffs && slices.Contains(diffValueFlags, flag):
		return true
	case flag == "server-side": // a switch of install, and a choice of three for the others
		return c.Verb() == "upgrade" || c.Verb() == "rollback"
	case slices.Contains(valueFlags, flag):
		return true
	default: // a flag that is new to us may be a switch, so a flag after it is not its value
		return !slices.Contains(switches, flag) && !strings.HasPrefix(next, "-")
	}
}

// Args returns the arguments.
func (c Command) Args() []string {
	var args []string
	for _, a := range c.args {
		args = append(args, a.raw...)
	}
	return args
}

// Words returns the arguments that are no flags.
func (c Command) Words() []string { return c.Values("") }

// Verb returns the first word.
func (c Command) Verb() string { return append(c.Words(), "")[0] }

// Values returns each value of a flag.
func (c Command) Values(flag string) []string {
	var values []string
	for _, a := range c.args {
		if a.flag == flag {
			values = append(values, a.value)
		}
	}
	return values
}

// Value returns the last value of a flag, or "".
func (c Command) Value(flag string) string {
	values := append([]string{""}, c.Values(flag)...)
	return values[len(values)-1]
}

// On reports whether a switch is on.
func (c Command) On(flag string) bool {
	on, _ := strconv.ParseBool(c.Value(flag))
	return on
}

// Release returns the release's name if the command states it plainly. A wrong
// one would end up in ownership metadata, so in any doubt it is "".
func (c Command) Release() string {
	words := c.Words()
	if c.Verb() == "diff" {
		words = words[1:]
	}
	switch {
	case len(words) == 3 && slices.Contains([]string{"install", "upgrade", "template", "rollback"}, words[0]):
		return words[1]
	case len(words) == 2 && (words[0] == "rollback" || c.Uninstalls()):
		return words[1]
	}
	return ""
}

// RollbackTarget returns the revision that a rollback names, or 0 for the one before the last.
func (c Command) RollbackTarget() int {
	version, _ := strconv.Atoi(append(c.Words(), "", "", "")[2])
	return version
}

// Uninstalls reports whether the verb is uninstall, under any of its names.
func (c Command) Uninstalls() bool {
	return slices.Contains([]string{"uninstall", "un", "delete", "del"}, c.Verb())
}

// Renders reports whether the command renders a chart, and takes a post-renderer.
func (c Command) Renders() bool {
	words := append(c.Words(), "", "")
	return slices.Contains([]string{"install", "upgrade", "template"}, words[0]) || words[0] == "diff" && words[1] == "upgrade"
}

// DryRun reports whether Helm is told to change nothing.
func (c Command) DryRun() bool {
	mode := c.Value("dry-run")
	on, err := strconv.ParseBool(mode)
	return mode != "" && mode != "none" && (on || err != nil) // Helm 3 takes --dry-run= for none
}

// ClientSide reports whether Helm 4 is told not to use server-side apply.
func (c Command) ClientSide() bool {
	on, err := strconv.ParseBool(c.Value("server-side"))
	return err == nil && !on
}

// Aside returns another command for the same cluster, user and namespace.
func (c Command) Aside(args ...string) Command {
	return c.Keeping().Only(args...)
}

// With returns the command with one more flag.
func (c Command) With(flag, value string) Command {
	at := slices.IndexFunc(c.args, func(a arg) bool { return a.flag == endOfFlags })
	if at < 0 {
		at = len(c.args)
	}
	c.args = slices.Insert(slices.Clone(c.args), at, newFlag(flag, value))
	return c
}

// Without returns the command without some flags.
func (c Command) Without(flags ...string) Command {
	c.args = slices.DeleteFunc(slices.Clone(c.args), func(a arg) bool { return slices.Contains(flags, a.flag) })
	return c
}

func newFlag(name, value string) arg { return arg{name, value, []string{"--" + name + "=" + value}} }

// Only returns the command with its flags, and no words but the given ones.
func (c Command) Only(words ...string) Command {
	c.args = slices.Concat(Parse("", words).args, c.Without("", endOfFlags).args)
	return c
}

// Keeping returns the command with no other flags than some, and those for the cluster, user and namespace.
func (c Command) Keeping(flags ...string) Command {
	c.args = slices.DeleteFunc(slices.Clone(c.args), func(a arg) bool {
		return a.flag != "" && a.flag != "namespace" && !slices.Contains(ClusterFlags(), a.flag) && !slices.Contains(flags, a.flag)
	})
	return c
}

// WithWords returns the command with more words.
func (c Command) WithWords(words ...string) Command {
	c.args = slices.Concat(c.args, Parse("", words).args)
	return c
}

// WithVerb returns the command with another first word.
func (c Command) WithVerb(verb string) Command {
	c.args = slices.Clone(c.args)
	c.args[slices.IndexFunc(c.args, isWord)] = arg{"", verb, []string{verb}}
	return c
}

func isWord(a arg) bool { return a.flag == "" }

package helm

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// fileFlags name one file each. --values names a list, and --set-file a list of KEY=FILE.
var fileFlags = strings.Fields("ca-file cert-file key-file keyring kubeconfig kube-ca-file registry-config repository-config")

// firstExtraFile is the descriptor that a child gets for the first of its [exec.Cmd.ExtraFiles].
const firstExtraFile = 3

// held is what could be read only once. It is often a password, so it stays
// in memory, and each run of Helm gets it through pipes of its own.
type held struct {
	readsStdin bool
	stdin      []byte
	files      [][]byte // by descriptor, from firstExtraFile on
}

// Repeatable returns a command that can be run twice. It reads what can be read
// only once, such as standard input or a process substitution.
func (c Command) Repeatable(stdin io.Reader) (Command, error) {
	if !c.ReadsOnce() {
		return c, nil
	}
	var errs []error
	inputs := &held{}
	c = c.replaceReadOnce(func(file string) string {
		if isStdin(file) {
			data, err := io.ReadAll(stdin)
			inputs.stdin, errs = append(inputs.stdin, data...), append(errs, err)
			inputs.readsStdin = true
			return file
		}
		data, err := os.ReadFile(file)
		inputs.files, errs = append(inputs.files, data), append(errs, err)
		return descriptorPath(len(inputs.files) - 1)
	})
	c.held = inputs
	return c, errors.Join(errs...)
}

// WithBaseValues returns the command with values that all of its own override. They stay in memory.
func (c Command) WithBaseValues(values []byte) Command {
	inputs := *cmp.Or(c.held, &held{})
	inputs.files = append(slices.Clip(inputs.files), values)
	c.held = &inputs
	c.args = slices.Insert(slices.Clone(c.args), 1+slices.IndexFunc(c.args, isWord), newFlag("values", descriptorPath(len(inputs.files)-1)))
	return c
}

func descriptorPath(nth int) string { return "/dev/fd/" + strconv.Itoa(firstExtraFile+nth) }

// Held returns the content of a file that [Command.Repeatable] has read, by the name that the command has for it now.
func (c Command) Held(file string) (content []byte, ok bool) {
	if c.held == nil {
		return nil, false
	}
	for i, data := range c.held.files {
		if file == descriptorPath(i) {
			return data, true
		}
	}
	return nil, false
}

// feed connects a process that is about to start with what is held. Call done when it has ended.
func (h *held) feed(cmd *exec.Cmd) (done func(), err error) {
	var sources []*os.File
	done = func() {
		for _, source := range sources {
			_ = source.Close() // which ends the write of what Helm has left unread
		}
	}
	if h == nil {
		return done, nil
	}
	if h.readsStdin {
		cmd.Stdin = bytes.NewReader(h.stdin)
	}
	for _, data := range h.files {
		source, sink, err := os.Pipe()
		if err != nil {
			return done, err
		}
		sources = append(sources, source)
		go func() {
			_, _ = sink.Write(data)
			_ = sink.Close()
		}()
	}
	cmd.ExtraFiles = slices.Clone(sources)
	return done, nil
}

// ReadsOnce reports whether the command needs [Command.Repeatable].
func (c Command) ReadsOnce() (found bool) {
	c.replaceReadOnce(func(file string) string {
		found = true
		return file
	})
	return found && c.held == nil
}

func (c Command) replaceReadOnce(replace func(file string) string) Command {
	c.args = slices.Clone(c.args)
	for i, a := range c.args {
		files := []string{a.value}
		if a.flag == "values" || a.flag == "set-file" {
			files = strings.Split(a.value, ",")
		} else if !slices.Contains(fileFlags, a.flag) {
			continue
		}
		for j, file := range files {
			key := ""
			if a.flag == "set-file" {
				key = file[:strings.Index(file, "=")+1]
			}
			if file = file[len(key):]; readOnce(file) {
				files[j] = key + replace(file)
				c.args[i] = newFlag(a.flag, strings.Join(files, ","))
			}
		}
	}
	return c
}

func isStdin(file string) bool { return strings.TrimSpace(file) == "-" }

func readOnce(file string) bool {
	if isStdin(file) {
		return true
	}
	info, err := os.Stat(file)
	if err != nil || info.IsDir() || file == os.DevNull {
		return false
	}
	return !info.Mode().IsRegular() || strings.HasPrefix(file, "/dev/fd/") || strings.HasPrefix(file, "/proc/") || file == "/dev/stdin"
}

package helm

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// fileFlags name one file each. --values names a list, and --set-file a list of KEY=FILE.
var fileFlags = strings.Fields("ca-file cert-file key-file keyring kubeconfig kube-ca-file registry-config repository-config")

// Repeatable returns a command that can be run twice. What can be read only once,
// such as standard input or a process substitution, is saved in the folder.
func (c Command) Repeatable(folder string, stdin io.Reader) (Command, error) {
	var errs []error
	c = c.replaceReadOnce(func(file string) string {
		saved := filepath.Join(folder, "input-"+strconv.Itoa(len(errs)))
		errs = append(errs, save(saved, file, stdin))
		return saved
	})
	return c, errors.Join(errs...)
}

// ReadsOnce reports whether the command needs [Command.Repeatable].
func (c Command) ReadsOnce() (found bool) {
	c.replaceReadOnce(func(file string) string {
		found = true
		return file
	})
	return found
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

func readOnce(file string) bool {
	if strings.TrimSpace(file) == "-" {
		return true
	}
	info, err := os.Stat(file)
	return err == nil && !info.IsDir() && (!info.Mode().IsRegular() || strings.HasPrefix(file, "/dev/") || strings.HasPrefix(file, "/proc/"))
}

func save(to, file string, stdin io.Reader) error {
	var data []byte
	var err error
	if strings.TrimSpace(file) == "-" {
		data, err = io.ReadAll(stdin)
	} else {
		data, err = os.ReadFile(file)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}

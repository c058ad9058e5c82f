package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// A platformCommand is how a plugin is run on one system, or on any.
type platformCommand struct {
	OS      string   `json:"os"`
	Arch    string   `json:"arch"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// fit is 0 if the command is for another system, and more the better it fits this one.
func (c platformCommand) fit() int {
	switch sameOS := strings.EqualFold(c.OS, runtime.GOOS); {
	case sameOS && strings.EqualFold(c.Arch, runtime.GOARCH):
		return 3
	case sameOS && c.Arch == "":
		return 2
	case c.OS == "" && c.Arch == "":
		return 1
	}
	return 0
}

// PostRenderer returns the command that Helm 4 would run for a post-renderer plugin in one of the folders.
func PostRenderer(ctx context.Context, dirs []string, name string, args []string) (*exec.Cmd, error) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			folder := filepath.Join(dir, entry.Name())
			if d, err := readDescriptor(folder); err == nil && d.Name == name && d.Type == "postrenderer/v1" {
				return d.command(ctx, folder, args)
			}
		}
	}
	return nil, fmt.Errorf("found no post-renderer plugin %q in %s", name, strings.Join(dirs, ", "))
}

func (d descriptor) command(ctx context.Context, folder string, extra []string) (*exec.Cmd, error) {
	best := slices.MaxFunc(append(d.RuntimeConfig.PlatformCommand, platformCommand{OS: "none"}), func(a, b platformCommand) int { return a.fit() - b.fit() })
	if d.Runtime != "subprocess" || best.fit() == 0 {
		return nil, fmt.Errorf("only Helm can run the post-renderer %q, since it is no program for this system: use plain helm with it", d.Name)
	}
	own := map[string]string{"HELM_PLUGIN_NAME": d.Name, "HELM_PLUGIN_DIR": folder}
	line := append(strings.Split(best.Command, " "), best.Args...)
	for i := range line {
		line[i] = os.Expand(line[i], func(key string) string { return cmp.Or(own[key], os.Getenv(key)) })
	}
	cmd := exec.CommandContext(ctx, line[0], append(line[1:], extra...)...)
	cmd.Env = append(os.Environ(), "HELM_PLUGIN_NAME="+d.Name, "HELM_PLUGIN_DIR="+folder)
	return cmd, nil
}

// Gather links the plugins of some folders into one. Helm 4 finds no downloader
// plugin once HELM_PLUGINS lists two folders. Of two with one name, the first wins.
func Gather(into string, dirs []string) error {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read holds nothing for Helm either
		for _, entry := range entries {
			folder, err := filepath.Abs(filepath.Join(dir, entry.Name()))
			if err == nil {
				err = os.Symlink(folder, filepath.Join(into, entry.Name()))
			}
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

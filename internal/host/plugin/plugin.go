// Package plugin registers hookorder with Helm 4, which runs post-renderers
// only as plugins.
package plugin

import (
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

	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"
)

// Name is the plugin's name, and that of its folder.
const Name = "hookorder"

const descriptorFile = "plugin.yaml"

// A descriptor is a plugin.yaml. Helm 3's have no apiVersion.
type descriptor struct {
	APIVersion    string `json:"apiVersion"`
	Name          string `json:"name"`
	Type          string `json:"type"`
	Runtime       string `json:"runtime"`
	RuntimeConfig struct {
		PlatformCommand []platformCommand `json:"platformCommand"`
	} `json:"runtimeConfig"`
}

// descriptorText returns the plugin.yaml for a version, which must be strict semver.
func descriptorText(name, version string) string {
	return `apiVersion: v1
type: postrenderer/v1
name: ` + name + `
version: ` + version + `
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/hookorder
    - os: windows
      command: ${HELM_PLUGIN_DIR}/hookorder.exe
`
}

// Dirs returns the folders in which Helm looks for plugins.
func Dirs(ctx context.Context) ([]string, error) {
	list := os.Getenv("HELM_PLUGINS")
	if list == "" {
		out, err := exec.CommandContext(ctx, "helm", "env", "HELM_PLUGINS").Output()
		if err != nil {
			return nil, fmt.Errorf("asking helm for its plugin folder: %w; put helm on PATH, or pass --dir", err)
		}
		list = strings.TrimSpace(string(out))
	}
	dirs := slices.DeleteFunc(filepath.SplitList(list), func(dir string) bool { return dir == "" })
	if len(dirs) == 0 {
		return nil, errors.New("helm names no plugin folder: pass --dir")
	}
	return dirs, nil
}

// DefaultDirs is [Dirs] without starting Helm.
func DefaultDirs() []string {
	if list, set := os.LookupEnv("HELM_PLUGINS"); set {
		return filepath.SplitList(list)
	}
	return []string{helmpath.DataPath("plugins")}
}

// Choose returns the first folder that holds the plugin already, or else the
// first that holds none of Helm 3's plugins: Helm 3 loads no plugin at all from
// a folder with one of Helm 4's in it.
func Choose(dirs []string) (string, error) {
	if i := slices.IndexFunc(dirs, Installed); i >= 0 {
		return dirs[i], nil
	}
	if i := slices.IndexFunc(dirs, func(dir string) bool { return len(legacyPlugins(dir)) == 0 }); i >= 0 {
		return dirs[i], nil
	}
	separate := filepath.Clean(dirs[0]) + "-helm4"
	return "", fmt.Errorf(`%s holds plugins that Helm 3 can use (%s), and a Helm 4 plugin there would disable them all for Helm 3.
Give Helm 4 a folder of its own, with links to the plugins that both use:
  mkdir -p %[3]q && ln -s %[1]q/* %[3]q
  hookorder plugin install --dir %[3]q
  HELM_PLUGINS=%[3]q helm ...
If you no longer use Helm 3, pass --force`,
		dirs[0], strings.Join(legacyPlugins(dirs[0]), ", "), separate)
}

func legacyPlugins(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read holds nothing for Helm either
	var names []string
	for _, entry := range entries {
		if d, err := readDescriptor(filepath.Join(dir, entry.Name())); err == nil && d.APIVersion == "" {
			names = append(names, entry.Name())
		}
	}
	return names
}

func readDescriptor(folder string) (descriptor, error) {
	var d descriptor
	data, err := os.ReadFile(filepath.Join(folder, descriptorFile))
	if err != nil {
		return d, err
	}
	return d, yaml.Unmarshal(data, &d)
}

// Installed reports whether the plugin is in the folder.
func Installed(dir string) bool {
	d, err := readDescriptor(filepath.Join(dir, Name))
	return err == nil && d.Name == Name && d.APIVersion != ""
}

// Install registers the binary in dir, replacing an earlier registration. Each
// file is made under another name first, so a failure leaves what worked.
func Install(dir, binary, version string) error {
	folder := filepath.Join(dir, Name)
	if !Installed(dir) && !onlyRemnants(folder) {
		return fmt.Errorf("%s exists and is not hookorder's plugin: move it away", folder)
	}
	if info, err := os.Lstat(folder); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link made by `helm plugin install`: run `hookorder plugin uninstall` first", folder)
	}
	return InstallAs(Name, dir, binary, version)
}

// InstallAs registers the binary under a name, over whatever has that name.
func InstallAs(name, dir, binary, version string) error {
	folder := filepath.Join(dir, name)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	if err := place(binary, filepath.Join(folder, programFile())); err != nil {
		return err
	}
	return replace(filepath.Join(folder, descriptorFile), func(file string) error {
		return os.WriteFile(file, []byte(descriptorText(name, version)), 0o644)
	})
}

const unfinished = ".new"

func programFile() string {
	if runtime.GOOS == "windows" {
		return Name + ".exe"
	}
	return Name
}

// onlyRemnants reports whether a folder holds no more than an install that failed leaves.
func onlyRemnants(folder string) bool {
	if text, _ := os.ReadFile(filepath.Join(folder, descriptorFile)); len(text) > 0 {
		return false
	}
	entries, _ := os.ReadDir(folder)
	return !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := strings.TrimSuffix(entry.Name(), unfinished)
		return name != descriptorFile && name != programFile()
	})
}

// replace puts what create makes in the place of a file.
func replace(file string, create func(string) error) error {
	_ = os.Remove(file + unfinished) // if this fails, so will create
	defer os.Remove(file + unfinished)
	if err := create(file + unfinished); err != nil {
		return err
	}
	return os.Rename(file+unfinished, file)
}

// place links the binary, so that the plugin follows its upgrades. On Windows,
// where a link takes a privilege, it makes a copy.
func place(binary, at string) error {
	source, err := os.Stat(binary)
	if err != nil {
		return err
	}
	if existing, err := os.Stat(at); err == nil && os.SameFile(source, existing) {
		return nil
	}
	return replace(at, func(file string) error {
		if runtime.GOOS != "windows" {
			return os.Symlink(binary, file)
		}
		data, err := os.ReadFile(binary)
		if err != nil {
			return err
		}
		return os.WriteFile(file, data, 0o755)
	})
}

// Uninstall removes the plugin from a folder in which it is [Installed].
func Uninstall(dir string) error { return os.RemoveAll(filepath.Join(dir, Name)) }

package helm

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// probePlugin prints its environment. Helm tells a plugin, in variables, every setting that it has been given.
// Helm 3.9 takes no command that names no system.
const probePlugin = "{name: hookorder-probe, version: 1.0.0, ignoreFlags: true, platformCommand: [{os: " + runtime.GOOS + ", command: env}]}\n"

// IsScript reports whether the program is not Helm itself, but something that starts it.
func (c Command) IsScript() bool {
	info, err := buildinfo.ReadFile(c.Program)
	return runtime.GOOS != "windows" && (err != nil || !strings.HasPrefix(info.Main.Path, "helm.sh/helm/"))
}

// Probed returns a command that knows which cluster its script chooses: that may add a --kubeconfig, or
// set a variable. If the script hides the plugin that is put in the folder, the command is as it was.
func (c Command) Probed(folder string) Command {
	plugins := filepath.Join(folder, "probe")
	file := filepath.Join(plugins, "hookorder-probe", "plugin.yaml")
	if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte(probePlugin), 0o600) != nil {
		return c
	}
	probe := c.Aside("hookorder-probe")
	probe.Env = append(slices.Clip(c.Env), "HELM_PLUGINS="+plugins)
	printed, err := probe.ask()
	if err != nil {
		return c
	}
	seen := map[string]string{}
	for line := range strings.Lines(printed) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		seen[name] = value
	}
	if seen["HELM_NAMESPACE"] != "" {
		c.seen = seen
	}
	return c
}

package helm

import (
	"debug/buildinfo"
	"fmt"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

// Abilities are the differences between Helms that matter here.
type Abilities struct {
	Major int
	// DryRunsOnServer is set from Helm 3.13 on, which takes --dry-run=server.
	DryRunsOnServer bool
	// CannotAdopt is set for Helm 4.0.0, whose install fails on an object that exists.
	CannotAdopt bool
	// RefusesCopies is set for the Helms whose install, once it adopts any object,
	// fails on every other object that a hook has created.
	RefusesCopies bool
}

var refusesCopies = regexp.MustCompile(`^v4\.(0\.[1-4]|1)\b`)

// Abilities tells what this Helm can do. Starting Helm takes longer than all else
// that a post-renderer does, so it is asked only if its binary does not tell.
func (c Command) Abilities() (Abilities, error) {
	if major := recentMajor(c.Program); major != 0 {
		return Abilities{Major: major, DryRunsOnServer: true}, nil
	}
	version, err := Parse(c.Program, []string{"version", "--short"}).ask()
	if err != nil {
		return Abilities{}, err
	}
	version = "v" + strings.TrimPrefix(version, "v") // some distributions build it without
	var major, minor int
	if _, err := fmt.Sscanf(version, "v%d.%d", &major, &minor); err != nil || major < 3 {
		return Abilities{}, fmt.Errorf("%s is not Helm 3 or 4: its version is %q", c.Program, version)
	}
	return Abilities{
		Major: major, DryRunsOnServer: major > 3 || minor >= 13,
		CannotAdopt: strings.HasPrefix(version, "v4.0.0"), RefusesCopies: refusesCopies.MatchString(version),
	}, nil
}

// recentHelms tells, for each of Helm's modules, with which client-go its first
// version without a quirk was built: Helm 3.13 and Helm 4.2. Few builds record
// Helm's own version, and all record that one.
var recentHelms = map[string]struct{ major, clientGo int }{"helm.sh/helm/v3": {3, 28}, "helm.sh/helm/v4": {4, 36}}

// recentMajor returns the major version of a Helm that has no quirk, and else 0.
func recentMajor(program string) int {
	path, _ := exec.LookPath(program)
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return 0
	}
	recent := recentHelms[info.Main.Path]
	if !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool {
		var minor int
		_, err := fmt.Sscanf(m.Path+" "+m.Version, "k8s.io/client-go v0.%d", &minor)
		return err == nil && minor >= recent.clientGo
	}) {
		return 0
	}
	return recent.major
}

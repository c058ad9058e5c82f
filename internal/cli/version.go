package cli

import (
	"runtime/debug"
	"strings"
)

// baseVersion is the version of a build that Go has not stamped with a tag.
const baseVersion = "0.1.0"

// Version returns the program's version as strict semver: Helm ignores a plugin
// with any other.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		if tagged, ok := strings.CutPrefix(info.Main.Version, "v"); ok && !strings.HasPrefix(tagged, "0.0.0-") {
			return tagged
		}
	}
	return baseVersion
}

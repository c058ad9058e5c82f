package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// baseVersion is the version of a build that has no tag.
const baseVersion = "0.1.0"

// released is set by the linker in a release. See .goreleaser.yaml.
var released string

// Version returns the program's version as strict semver: Helm ignores a plugin
// with any other.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && released == "" {
		if tagged, ok := strings.CutPrefix(info.Main.Version, "v"); ok && !strings.HasPrefix(tagged, "0.0.0-") {
			return tagged
		}
	}
	return cmp.Or(released, baseVersion)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print hookorder's version",
		Example: "  hookorder version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "hookorder", Version())
			return err
		},
	}
}

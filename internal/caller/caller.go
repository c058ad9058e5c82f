// Package caller finds out who started this process. Helm tells a
// post-renderer nothing, and Helm 3's input is byte for byte that of a pipe, so
// the command lines of the parent processes are all there is to go by.
package caller

import (
	"os"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/helm"
)

// maxAncestors leaves room for a wrapper script or two between Helm and us.
const maxAncestors = 4

// A Caller is what the ancestors of this process tell.
type Caller struct {
	// Unknown is set if there is no parent to read, as in a container.
	Unknown bool
	// Helm is the command that runs us as its post-renderer, or nil.
	Helm *helm.Command
}

// A process is the part of a process table's entry that matters here.
type process struct {
	parent int
	args   []string
}

// Find looks at the ancestors of this process.
func Find() Caller { return find(os.Getppid(), readProcess) }

func find(pid int, read func(pid int) (process, error)) Caller {
	for depth := range maxAncestors {
		p, err := read(pid)
		if pid <= 0 || err != nil {
			return Caller{Unknown: depth == 0}
		}
		if slices.ContainsFunc(p.args, func(arg string) bool { return arg == "--post-renderer" || strings.HasPrefix(arg, "--post-renderer=") }) {
			return Caller{Helm: helm.Parse(p.args)}
		}
		pid = p.parent
	}
	return Caller{}
}

// Package caller finds out who started this process. Helm tells a
// post-renderer nothing, and Helm 3's input is byte for byte that of a pipe, so
// the command lines of the parent processes are all there is to go by.
package caller

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
)

const (
	maxKustomizeDepth = 4    // leaves room for a wrapper script or two between kustomize and us
	maxAncestors      = 1000 // ends a loop in a process table that changes while it is read
)

// sdkHosts start the names of programs that install through Helm's SDK.
var sdkHosts = []string{"terraform", "tofu", "pulumi"}

// A Caller is what the ancestors of this process tell.
type Caller struct {
	// Unknown is set if the input comes from beyond the ancestors that can be read, as into a container.
	Unknown bool
	// Helm is the command that runs us as its post-renderer, or nil.
	Helm   *helm.Command
	ArgoCD bool
	// Kustomize is set under `kustomize build` or `kubectl kustomize`, which run Helm for their helmCharts.
	Kustomize bool
	Helmfile  bool
	// HidesStderr is set under a helmfile that drops the stderr of a Helm that succeeds.
	HidesStderr bool

	ancestors []process
	underHost bool // a known host of Helm's SDK has left its trace
}

// A process is the part of a process table's entry that matters here.
type process struct {
	pid, parent int
	name        string // of the program or script; it may be cut short
	args        []string
	// program is a path that leads to its executable, or "".
	program string
}

func (p process) is(prefix string) bool {
	return strings.HasPrefix(p.name, prefix) || len(p.args) > 0 && strings.HasPrefix(filepath.Base(p.args[0]), prefix)
}

// hasHelm reports whether the process is Helm, or a program built with its SDK.
func (p process) hasHelm() bool {
	if strings.HasSuffix(p.name, ".test") || (len(p.args) > 0 && strings.HasSuffix(p.args[0], ".test")) {
		return false // a Go test may link Helm, and pipes into us all the same
	}
	info, err := buildinfo.ReadFile(p.program)
	if err != nil {
		return p.name == "helm"
	}
	isHelm := func(module *debug.Module) bool { return strings.HasPrefix(module.Path, "helm.sh/helm/") }
	return isHelm(&info.Main) || slices.ContainsFunc(info.Deps, isHelm)
}

// MayInstall reports whether Helm may install what this process writes.
func (c Caller) MayInstall() bool {
	return c.Helm != nil || c.Unknown || c.underHost || slices.ContainsFunc(c.ancestors, process.hasHelm)
}

// Find looks at the ancestors of this process, and at what they put in its environment.
func Find() Caller {
	c := find(os.Getppid(), readProcess)
	if count := len(c.ancestors); count > 0 && readsOuterPipe(c.ancestors[count-1]) {
		c.Unknown = true
	}
	c.underHost = c.underHost || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != ""
	c.ArgoCD = c.ArgoCD || os.Getenv("ARGOCD_APP_NAME") != ""
	return c
}

func find(pid int, read func(pid int) (process, error)) Caller {
	var c Caller
	for depth := 0; pid > 0 && depth < maxAncestors; depth++ {
		p, err := read(pid)
		if err != nil {
			break
		}
		p.pid = pid
		c.ancestors = append(c.ancestors, p)
		if c.Helm == nil && slices.ContainsFunc(p.args, isPostRendererFlag) {
			c.Helm = new(helm.Parse(p.args[0], p.args[1:]))
		}
		c.underHost = c.underHost || slices.ContainsFunc(sdkHosts, p.is)
		c.ArgoCD = c.ArgoCD || p.is("argocd")
		kustomizes := p.is("kustomize") || (p.is("kubectl") && slices.Contains(p.args, "kustomize"))
		c.Kustomize = c.Kustomize || (kustomizes && depth < maxKustomizeDepth)
		c.Helmfile = c.Helmfile || p.is("helmfile")
		c.HidesStderr = c.HidesStderr || (p.is("helmfile") && !slices.Contains(p.args, "--enable-live-output"))
		pid = p.parent
	}
	c.Unknown = len(c.ancestors) == 0
	return c
}

// readsOuterPipe reports whether our input is that of the topmost ancestor. Whoever
// writes it is then out of sight, as with `docker run -i IMAGE sh -c hookorder`.
func readsOuterPipe(topmost process) bool {
	ours, ourErr := os.Stdin.Stat()
	theirs, theirErr := os.Stat(fmt.Sprintf("/proc/%d/fd/0", topmost.pid))
	return ourErr == nil && theirErr == nil && os.SameFile(ours, theirs)
}

func isPostRendererFlag(arg string) bool {
	return arg == "--post-renderer" || strings.HasPrefix(arg, "--post-renderer=")
}

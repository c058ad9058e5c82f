// Package caller finds out who started this process. Helm tells a
// post-renderer nothing, and Helm 3's input is byte for byte that of a pipe, so
// the command lines of the parent processes are all there is to go by.
package caller

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
)

const (
	maxHelmDepth = 4  // leaves room for a wrapper script or two between Helm and us
	maxAncestors = 12 // a host may be behind more
)

// sdkHosts start the names of programs that install through Helm's SDK.
var sdkHosts = []string{"terraform", "tofu", "pulumi"}

// A Caller is what the ancestors of this process tell.
type Caller struct {
	// Unknown is set if there is no parent to read, as in a container.
	Unknown bool
	// Helm is the command that runs us as its post-renderer, or nil.
	Helm *helm.Command
	// SDK is set under Terraform, OpenTofu or Pulumi.
	SDK    bool
	ArgoCD bool
	// Kustomize is set under `kustomize build` or `kubectl kustomize`, which run Helm for their helmCharts.
	Kustomize bool
}

// A process is the part of a process table's entry that matters here.
type process struct {
	parent int
	name   string // of the program or script; it may be cut short
	args   []string
}

func (p process) is(prefix string) bool {
	return strings.HasPrefix(p.name, prefix) || len(p.args) > 0 && strings.HasPrefix(filepath.Base(p.args[0]), prefix)
}

// Find looks at the ancestors of this process, and at what they put in its environment.
func Find() Caller {
	c := find(os.Getppid(), readProcess)
	c.SDK = c.SDK || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != ""
	c.ArgoCD = c.ArgoCD || os.Getenv("ARGOCD_APP_NAME") != ""
	return c
}

func find(pid int, read func(pid int) (process, error)) Caller {
	var c Caller
	for depth := range maxAncestors {
		p, err := read(pid)
		if pid <= 0 || err != nil {
			c.Unknown = depth == 0
			break
		}
		if c.Helm == nil && depth < maxHelmDepth && slices.ContainsFunc(p.args, isPostRendererFlag) {
			c.Helm = new(helm.Parse(p.args[0], p.args[1:]))
		}
		c.SDK = c.SDK || slices.ContainsFunc(sdkHosts, p.is)
		c.ArgoCD = c.ArgoCD || p.is("argocd")
		c.Kustomize = c.Kustomize || depth < maxHelmDepth && (p.is("kustomize") || p.is("kubectl") && slices.Contains(p.args, "kustomize"))
		pid = p.parent
	}
	return c
}

func isPostRendererFlag(arg string) bool {
	return arg == "--post-renderer" || strings.HasPrefix(arg, "--post-renderer=")
}

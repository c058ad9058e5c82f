package apply

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// globalFlags are kubectl's flags that choose the cluster, the user and the
// namespace, and whether each takes a value. Every call needs them; any other
// flag is for apply alone.
var globalFlags = map[string]bool{
	"--as": true, "--as-group": true, "--as-uid": true, "--as-user-extra": true, "--cache-dir": true,
	"--certificate-authority": true, "--client-certificate": true, "--client-key": true, "--cluster": true,
	"--context": true, "--kubeconfig": true, "--kuberc": true, "--namespace": true, "-n": true,
	"--password": true, "--request-timeout": true, "--server": true, "-s": true, "--tls-server-name": true,
	"--token": true, "--user": true, "--username": true,
	"--disable-compression": false, "--insecure-skip-tls-verify": false, "--match-server-version": false,
}

// refusedFlags choose the objects, which is the stages' job. With --prune, each
// stage would delete the one before.
var refusedFlags = []string{"--prune", "--applyset", "--filename", "-f", "--kustomize", "-k", "--selector", "-l"}

// NewKubectl sorts the user's arguments for kubectl, whose output goes to stdout and stderr.
func NewKubectl(args []string, stdout, stderr io.Writer) (*Kubectl, error) {
	k := &Kubectl{stdout: stdout, stderr: stderr}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if len(name) > 2 && name[0] == '-' && name[1] != '-' { // -ndemo
			name, joined = name[:2], true
		}
		if slices.Contains(refusedFlags, name) {
			return nil, fmt.Errorf("kubectl's %s does not go with stages: each stage is applied whole, from standard input", name)
		}
		takesValue, global := globalFlags[name]
		switch {
		case !global:
			k.applyFlags = append(k.applyFlags, args[i])
			k.dryRun = k.dryRun || name == "--dry-run" && value != "none" && value != "false"
		case takesValue && !joined && i+1 < len(args):
			k.globalFlags = append(k.globalFlags, args[i], args[i+1])
			i++
		default:
			k.globalFlags = append(k.globalFlags, args[i])
		}
	}
	return k, nil
}

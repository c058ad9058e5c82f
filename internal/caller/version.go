package caller

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const versionTimeout = 10 * time.Second

// refusesCopies matches the Helms whose install, once it adopts any object that
// exists, fails on every other object that a hook has created. Helm 4.0.0 is
// not among them: with or without hooks, it cannot adopt at all.
var refusesCopies = regexp.MustCompile(`^v4\.(0\.[1-4]|1)\b`)

// RefusesCopiesWhenAdopting asks Helm for its version, and reports whether a
// lasting copy could fail an install that works without it.
func (h *HelmCommand) RefusesCopiesWhenAdopting() bool {
	if !strings.HasPrefix(filepath.Base(h.program), "helm") { // a host of the SDK may take the arguments for anything
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	version, err := exec.CommandContext(ctx, h.program, "version", "--short").Output()
	return err == nil && refusesCopies.Match(version)
}

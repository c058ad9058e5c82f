package helm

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

// WantsOnlyNeededCopies reports whether a copy that no hook needs could fail
// the command. Only a plugin can be Helm 4's, so no other run asks the version.
func (h *Command) WantsOnlyNeededCopies(asPlugin bool) bool {
	// Helm forces no hook, so a copy would fail where its original does not.
	return h.ForceConflicts || asPlugin && h.refusesCopiesWhenAdopting()
}

// refusesCopiesWhenAdopting asks Helm for its version, and reports whether a
// lasting copy could fail an install that works without it.
func (h *Command) refusesCopiesWhenAdopting() bool {
	if !strings.HasPrefix(filepath.Base(h.program), "helm") { // a host of the SDK may take the arguments for anything
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	version, err := exec.CommandContext(ctx, h.program, "version", "--short").Output()
	return err == nil && refusesCopies.Match(version)
}

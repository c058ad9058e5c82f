//go:build !linux

package cluster

import (
	"errors"
	"os/exec"
)

// Isolate makes the command fail, since only Linux has namespaces.
func Isolate(cmd *exec.Cmd) { cmd.Err = errors.ErrUnsupported }

func furnish() error { return errors.ErrUnsupported }

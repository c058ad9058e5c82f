//go:build !linux && !darwin

package helm

import "syscall"

func processAttributes(bool) *syscall.SysProcAttr { return nil }

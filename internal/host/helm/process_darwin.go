package helm

import "syscall"

func processAttributes(sheltered bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: sheltered}
}

package helm

import "syscall"

// processAttributes has Helm told if this process is killed. It then records the
// release as failed, which a retry can go on from, and not as pending.
func processAttributes(sheltered bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM, Setpgid: sheltered}
}

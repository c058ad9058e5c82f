package helm

import "syscall"

// endWithParent has Helm told if this process is killed. It then records the
// release as failed, which a retry can go on from, and not as pending.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

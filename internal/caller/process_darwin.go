package caller

import "golang.org/x/sys/unix"

func readProcess(pid int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	block, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil {
		return process{}, err
	}
	const countSize = 4 // the block starts with the number of arguments, and the executable's path
	return process{
		parent: int(info.Eproc.Ppid), name: unix.ByteSliceToString(info.Proc.P_comm[:]),
		args: parseProcArgs(block), program: unix.ByteSliceToString(block[min(countSize, len(block)):]),
	}, nil
}

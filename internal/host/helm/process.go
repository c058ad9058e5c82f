package helm

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Attend runs Helm on this process's stdin and stderr, passes signals on to it,
// and returns its exit status as a shell would report it.
func (c Command) Attend(stdout io.Writer, signals <-chan os.Signal) (int, error) {
	runtime.LockOSThread() // Linux tells a child of the death of the thread that started it
	defer runtime.UnlockOSThread()
	cmd := exec.Command(c.Program, c.Args()...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), c.Env...), endWithParent()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case signal := <-signals:
			_ = cmd.Process.Signal(signal) // it may just have ended
		case err := <-ended:
			if errors.As(err, new(*exec.ExitError)) {
				err = nil
			}
			if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return SignalStatus + int(status.Signal()), err
			}
			return cmd.ProcessState.ExitCode(), err
		}
	}
}

// SignalStatus plus a signal's number is the exit status of a process that it ended.
const SignalStatus = 128

// Become replaces this process with Helm. Windows cannot, so there it attends Helm.
func (c Command) Become() (int, error) {
	if runtime.GOOS == "windows" {
		return c.Attend(os.Stdout, nil)
	}
	return 0, syscall.Exec(c.Program, append([]string{c.Program}, c.Args()...), os.Environ())
}

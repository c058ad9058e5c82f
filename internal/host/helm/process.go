package helm

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Attend runs Helm on this process's stdin, passes signals on to it,
// and returns its exit status as a shell would report it.
func (c Command) Attend(stdout, stderr io.Writer, signals <-chan os.Signal) (int, error) {
	runtime.LockOSThread() // Linux tells a child of the death of the thread that started it
	defer runtime.UnlockOSThread()
	cmd := exec.Command(c.Program, c.Args()...)
	cmd.Env, cmd.SysProcAttr, cmd.Stdin = append(os.Environ(), c.Env...), processAttributes(c.Sheltered), os.Stdin
	fed, err := c.held.feed(cmd)
	defer fed()
	if err != nil {
		return 0, err
	}
	for stream, to := range map[*io.Writer]io.Writer{&cmd.Stdout: stdout, &cmd.Stderr: stderr} {
		file, drain, err := fileFor(cmd, to)
		if err != nil {
			return 0, err
		}
		defer drain()
		*stream = file
	}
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

// fileFor returns a file whose content reaches a writer, and a function that waits for the rest of it.
// Helm holds both ends of the pipe. If this process is killed, Helm could else not print
// without dying of SIGPIPE, before it has recorded the failure.
func fileFor(cmd *exec.Cmd, to io.Writer) (file *os.File, drain func(), err error) {
	if file, ok := to.(*os.File); ok {
		return file, func() {}, nil
	}
	source, file, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if runtime.GOOS != "windows" {
		cmd.ExtraFiles = append(cmd.ExtraFiles, source)
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(to, source)
		_, _ = io.Copy(io.Discard, source) // Helm must not block if the writer has failed
	}()
	return file, func() {
		_ = file.Close()
		select {
		case <-copied:
			_ = source.Close()
		case <-time.After(time.Second): // a plugin has left a process that holds the pipe
		}
	}, nil
}

// SignalStatus plus a signal's number is the exit status of a process that it ended.
const SignalStatus = 128

// Become replaces this process with Helm. Windows cannot, so there it attends Helm.
func (c Command) Become() (int, error) {
	if runtime.GOOS == "windows" {
		return c.Attend(os.Stdout, os.Stderr, nil)
	}
	return 0, syscall.Exec(c.Program, append([]string{c.Program}, c.Args()...), os.Environ())
}

package test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A user has a home folder and an environment that holds nothing of the developer's.
type user struct {
	testing.TB
	home string
	env  []string
}

// newUser has hookorder and the named programs on PATH.
func newUser(t testing.TB, programs ...string) *user {
	path := []string{filepath.Dir(binary)}
	for _, program := range programs {
		path = append(path, binDir(program))
	}
	home := t.TempDir()
	return &user{t, home, []string{
		"PATH=" + strings.Join(append(path, "/usr/bin", "/bin"), ":"),
		"HOME=" + home, "TMPDIR=" + t.TempDir(),
		"KUBECONFIG=" + os.DevNull, "KUBECACHEDIR=" + filepath.Join(scratch, "kube-cache"),
		"HELM_DATA_HOME=" + home + "/helm", "HELM_CONFIG_HOME=" + home + "/helm", "HELM_CACHE_HOME=" + home + "/helm",
		"HELMFILE_UPGRADE_NOTICE_DISABLED=1",
	}}
}

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	status         int
}

// shell returns a script for the home folder. It stops at the first failure, also within a pipe.
// It gives way to the cluster's programs, so that those still answer when the machine is busy.
func (u *user) shell(script string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), "nice", "-n", "5", "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = u.home, u.env
	return cmd
}

// try runs a script to its end.
func (u *user) try(script, stdin string) outcome {
	u.Helper()
	var stdout, stderr strings.Builder
	cmd := u.shell(script)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(u, err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// pipe runs a script that must succeed, and returns its stdout.
func (u *user) pipe(stdin, script string) string {
	u.Helper()
	return u.expect(0, script, stdin).stdout
}

func (u *user) run(script string) string {
	u.Helper()
	return u.pipe("", script)
}

func (u *user) expect(status int, script, stdin string) outcome {
	u.Helper()
	o := u.try(script, stdin)
	if o.status != status {
		u.Fatalf("%s\nexit status %d, want %d\n%s%s", script, o.status, status, o.stdout[:min(len(o.stdout), 4000)], o.stderr)
	}
	return o
}

// write puts a file in the home folder. Any may be run.
func (u *user) write(name, text string) {
	u.Helper()
	file := filepath.Join(u.home, name)
	must(u, os.MkdirAll(filepath.Dir(file), 0o755))
	must(u, os.WriteFile(file, []byte(text), 0o755))
}

// borrow copies folders of the repository to the same place in the home folder.
func (u *user) borrow(folders ...string) {
	u.Helper()
	for _, folder := range folders {
		must(u, os.CopyFS(filepath.Join(u.home, folder), os.DirFS(filepath.Join(root, folder))))
	}
}

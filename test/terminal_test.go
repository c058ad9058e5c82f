package test

import (
	"io"
	"os/exec"
	"testing"

	"github.com/creack/pty"
)

// onTerminal runs a script on a terminal, and returns what it shows.
func (u *user) onTerminal(script string) string {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), "bash", "-c", script)
	cmd.Dir, cmd.Env = u.home, u.env
	terminal, err := pty.Start(cmd)
	must(u, err)
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal) // a terminal ends in an error
	_ = cmd.Wait()
	return string(shown)
}

func TestTerminal(t *testing.T) {
	u := newUser(t)
	u.write("in.yaml", readCase(t, "sa-shared-with-app"))
	contains(t, u.onTerminal("hookorder"), "Usage:", "Examples:")
	contains(t, u.onTerminal("hookorder check"), "no input")
	contains(t, u.onTerminal("hookorder check in.yaml"), "\x1b[1;31merror")
	lacks(t, u.onTerminal("NO_COLOR=1 hookorder check in.yaml; hookorder check in.yaml | cat"), "\x1b")
}

func TestHelmCannotHideErrors(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useCase("priorityclass-pull-secret-pvc")
		quiet := r.command("template"+with) + " >/dev/null 2>&1"
		contains(r, r.onTerminal(quiet), "late-dependency", "PersistentVolumeClaim")
		contains(r, r.onTerminal(quiet+" --post-renderer-args=--scope=some"), `scope "some"`)
	})
}

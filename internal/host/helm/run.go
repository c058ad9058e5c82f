package helm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// askTimeout bounds a question that Helm answers without a cluster.
const askTimeout = 10 * time.Second

// Output runs the command and returns its stdout. An error holds its stderr.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.Program, c.Args()...)
	// Collecting less garbage spares a short run of Helm a fifth of its time. The user's own GOGC comes later, and wins.
	cmd.Env = slices.Concat([]string{"GOGC=200"}, os.Environ(), []string{"HELM_DEBUG=false"}, c.Env)
	cmd.WaitDelay = time.Second
	fed, err := c.held.feed(cmd)
	defer fed()
	if err != nil {
		return nil, err
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return out, c.failure(err, exit.Stderr)
	} else if err != nil {
		return out, c.failure(err, nil)
	}
	return out, nil
}

// failure returns Helm's own words for an error, if it had any.
func (c Command) failure(err error, stderr []byte) error {
	if len(stderr) > 0 {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(stderr)), "Error: "))
	}
	return fmt.Errorf("helm %s: %w", c.Verb(), err)
}

// ask returns Helm's answer to a question.
func (c Command) ask() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	answer, err := c.Output(ctx)
	return strings.TrimSpace(string(answer)), err
}

// IsHelm reports whether the program can be asked questions. A host of Helm's
// SDK may take the arguments for anything.
func (c Command) IsHelm() bool { return strings.HasPrefix(filepath.Base(c.Program), "helm") }

// Namespace returns the release's namespace, or "" if Helm will not tell.
func (c Command) Namespace() string {
	if stated := c.Values("namespace"); len(stated) > 0 && c.Value("namespace") != "" {
		return c.Value("namespace")
	} else if inherited := os.Getenv("HELM_NAMESPACE"); inherited != "" && len(stated) == 0 {
		return inherited // which is also how a plugin such as helm-secrets passes -n on
	}
	if c.IsHelm() {
		if namespace, err := c.Aside("env", "HELM_NAMESPACE").ask(); err == nil {
			return namespace
		}
	}
	return ""
}

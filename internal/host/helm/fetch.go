package helm

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// fetchFlags say where a chart comes from.
var fetchFlags = strings.Fields(`
	ca-file cert-file devel insecure-skip-tls-verify key-file pass-credentials password plain-http repo username version
	registry-config repository-cache repository-config content-cache`)

// IsRemote reports whether Helm would download a chart of that name.
func (c Command) IsRemote(chart string) bool {
	_, err := os.Stat(chart)
	return c.Value("repo") != "" || err != nil && !filepath.IsAbs(chart) && !strings.HasPrefix(chart, ".") && strings.Contains(chart, "/")
}

// Pull downloads a chart into an empty folder, and returns its archive. What Helm prints on the way goes to stdout and stderr only if it succeeds.
func (c Command) Pull(ctx context.Context, chart, folder string, stdout, stderr io.Writer) (string, error) {
	pull := c.Keeping(fetchFlags...).Only("pull", chart).With("destination", folder)
	if c.On("verify") { // Helm verifies the archive by the file beside it
		pull = pull.With("prov", "true")
	}
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Program, pull.Args()...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), c.Env...), &out, &errOut, askTimeout
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	} else if err := cmd.Run(); err != nil {
		return "", pull.failure(err, errOut.Bytes())
	}
	_, _ = out.WriteTo(stdout)
	_, _ = errOut.WriteTo(stderr)
	files, err := os.ReadDir(folder)
	if i := slices.IndexFunc(files, func(f os.DirEntry) bool { return !strings.HasSuffix(f.Name(), ".prov") }); i >= 0 {
		return filepath.Join(folder, files[i].Name()), nil
	}
	return "", pull.failure(cmp.Or(err, os.ErrNotExist), nil)
}

// Fetched returns the command with its chart downloaded, so that it is fetched once however
// often the command is run. If that fails, the command is as it was, and Helm will say why.
func (c Command) Fetched(ctx context.Context, folder string, stdout, stderr io.Writer) Command {
	words := c.Words()
	if last := len(words) - 1; last >= 1 && last <= 2 && c.IsRemote(words[last]) && !c.On("generate-name") {
		if archive, err := c.Pull(ctx, words[last], folder, stdout, stderr); err == nil {
			return c.Without("repo").WithWord(last, archive)
		}
	}
	return c
}

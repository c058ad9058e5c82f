package helm

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
)

// Pull downloads a chart into an empty folder, and returns its archive. It passes on no credentials:
// unlike `helm install`, `helm pull` would send them to any host that the repository's index names.
func (c Command) Pull(ctx context.Context, chart, folder string) (string, error) {
	pull := c.Keeping("version", "repo", "plain-http").Only("pull", chart).With("destination", folder)
	if _, err := pull.Output(ctx); err != nil {
		return "", err
	}
	files, err := os.ReadDir(folder)
	if len(files) == 0 {
		return "", pull.failure(cmp.Or(err, os.ErrNotExist), nil)
	}
	return filepath.Join(folder, files[0].Name()), nil
}

package chart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/host/private"
)

// Write puts the chart at dir, private to the user since it holds Secrets. The
// chart is written beside dir and then renamed, so a failure leaves dir as it was.
func (c *Chart) Write(ctx context.Context, dir string) (err error) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := replaceable(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	work, err := private.New(filepath.Dir(dir), ".hookorder-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, work.Remove()) }()

	fresh, old := filepath.Join(work.Path, "new"), filepath.Join(work.Path, "old")
	for name, text := range c.files {
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted: %s is as it was", dir)
		}
		file := filepath.Join(fresh, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return err
		}
	}
	if err := os.Rename(dir, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(fresh, dir); err != nil {
		return errors.Join(err, os.Rename(old, dir))
	}
	return nil
}

// replaceable returns an error unless dir is absent, empty, or wholly ours.
func replaceable(dir string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	ours := map[string]bool{}
	var metadata helm.Metadata
	if data, err := os.ReadFile(filepath.Join(dir, chartFile)); err == nil && yaml.Unmarshal(data, &metadata) == nil {
		for file := range strings.FieldsSeq(metadata.Annotations[filesAnnotation]) {
			ours[filepath.Join(dir, file)], ours[filepath.Join(dir, chartFile)] = true, true
		}
	}
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !ours[file] {
			return fmt.Errorf("will not replace %s: hookorder did not write %s", dir, file)
		}
		return err
	})
}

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

// Write puts the chart at dir, private to the user since it holds Secrets.
func (c *Chart) Write(ctx context.Context, dir string) error {
	return Replace(ctx, dir, c.files, 0o700, func(dir string) []string {
		var metadata helm.Metadata
		if data, err := os.ReadFile(filepath.Join(dir, chartFile)); err != nil || yaml.Unmarshal(data, &metadata) != nil || metadata.Annotations[filesAnnotation] == "" {
			return nil
		}
		return append(strings.Fields(metadata.Annotations[filesAnnotation]), chartFile)
	})
}

// Replace puts some files at dir, in folders of a mode. They are written beside it and then renamed, so a failure leaves
// dir as it was. If dir has files, written must list them all, as those that an earlier call has put there.
func Replace(ctx context.Context, dir string, files map[string]string, mode fs.FileMode, written func(dir string) []string) (err error) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := replaceable(dir, written); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), mode); err != nil {
		return err
	}
	work, err := private.New(filepath.Dir(dir), ".hookorder-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, work.Remove()) }()

	fresh, old := filepath.Join(work.Path, "new"), filepath.Join(work.Path, "old")
	for name, text := range files {
		if ctx.Err() != nil {
			return fmt.Errorf("interrupted: %s is as it was", dir)
		}
		file := filepath.Join(fresh, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(file), mode); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), mode&0o666); err != nil {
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
func replaceable(dir string, written func(string) []string) error {
	if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	ours := map[string]bool{}
	for _, file := range written(dir) {
		ours[filepath.Join(dir, file)] = file != ""
	}
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !ours[file] {
			return fmt.Errorf("will not replace %s: hookorder did not write %s", dir, file)
		}
		return err
	})
}

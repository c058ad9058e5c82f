package patch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/hookorder/hookorder/internal/host/private"
	"github.com/hookorder/hookorder/internal/repair/chart"
)

// Load reads a chart's folder or archive, less what .helmignore leaves out.
func Load(from string) (Files, error) {
	loaded, err := loader.Load(from)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from, err)
	}
	files := Files{}
	for _, file := range loaded.Raw {
		files[file.Name] = string(file.Data)
		if stored, err := os.ReadFile(filepath.Join(from, file.Name)); err == nil { // with its byte order mark
			files[file.Name] = string(stored)
		}
	}
	delete(files, listFile)
	return files, nil
}

// Diff returns the changes for `git apply`, with each path below a folder.
func (r Result) Diff(before Files, folder string) string {
	var diff strings.Builder
	for _, file := range slices.Sorted(maps.Keys(r.Changed)) {
		label := path.Join(folder, file)
		if strings.Contains(label, " ") {
			label += "\t"
		}
		old := "a/" + label
		if _, was := before[file]; !was {
			old = "/dev/null"
		}
		diff.WriteString(udiff.Unified(old, "b/"+label, before[file], r.Changed[file]))
	}
	return diff.String()
}

// Write changes the chart's folder: all files, or none.
func (r Result) Write(folder string) (err error) {
	work, err := private.New(folder, ".hookorder-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, work.Remove()) }()
	var moves [][2]string
	for i, file := range slices.Sorted(maps.Keys(r.Changed)) {
		to, fresh, mode := filepath.Join(folder, file), filepath.Join(work.Path, fmt.Sprint("new", i)), fs.FileMode(0o644)
		if info, err := os.Lstat(to); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link, which other charts may share: use --out", to)
		} else if err == nil {
			mode, moves = info.Mode().Perm(), append(moves, [2]string{to, filepath.Join(work.Path, fmt.Sprint("old", i))})
		}
		if err := os.WriteFile(fresh, []byte(r.Changed[file]), mode); err != nil {
			return err
		}
		moves = append(moves, [2]string{fresh, to})
	}
	for i, move := range moves {
		if err := os.Rename(move[0], move[1]); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				err = errors.Join(err, os.Rename(done[1], done[0]))
			}
			return err
		}
	}
	return nil
}

// listFile names the files of a folder that [Result.Copy] has made.
const listFile = ".hookorder-files"

// Copy writes the whole chart, patched, to a folder. It replaces only one that it has made.
func (r Result) Copy(ctx context.Context, before Files, folder string) error {
	files := maps.Clone(before)
	maps.Copy(files, r.Changed)
	files[listFile] = strings.Join(append(slices.Sorted(maps.Keys(files)), listFile), "\n") + "\n"
	return chart.Replace(ctx, folder, files, 0o755, func(folder string) []string {
		list, _ := os.ReadFile(filepath.Join(folder, listFile))
		return strings.Split(string(list), "\n")
	})
}

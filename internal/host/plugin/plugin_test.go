package plugin

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFullDiskLeavesThePluginWhole(t *testing.T) {
	dir := t.TempDir()
	if err := Install(dir, os.Args[0], "1.0.0"); err != nil {
		t.Fatal(err)
	}
	err := replace(filepath.Join(dir, Name, descriptorFile), func(file string) error {
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		return syscall.ENOSPC
	})
	if entries, _ := os.ReadDir(filepath.Join(dir, Name)); err == nil || !Installed(dir) || len(entries) != 2 {
		t.Errorf("got %v, and the files %v", err, entries)
	}
}

func TestInstallReplacesOnlyItsOwnRemnants(t *testing.T) {
	for file, replaced := range map[string]bool{descriptorFile: true, descriptorFile + unfinished: true, "notes.txt": false} {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, Name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, Name, file), nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if err := Install(dir, os.Args[0], "1.0.0"); (err == nil) != replaced || Installed(dir) != replaced {
			t.Errorf("over an empty %s: %v", file, err)
		}
	}
}

package private

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	parent := t.TempDir()
	var folders [2]*Folder
	for i := range folders {
		var err error
		if folders[i], err = New(parent, "run-"); err != nil {
			t.Fatal(err)
		}
	}
	users := filepath.Join(parent, "run-of-the-user")
	if err := os.Mkdir(users, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := folders[0].lock.Close(); err != nil { // as when its process dies
		t.Fatal(err)
	}
	Sweep(parent, "run-")
	for path, stays := range map[string]bool{folders[0].Path: false, folders[1].Path: true, users: true} {
		if _, err := os.Stat(path); (err == nil) != stays {
			t.Errorf("%s: %v", path, err)
		}
	}
}

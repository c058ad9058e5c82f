// Package private makes working folders for what must not outlive a run, such
// as Secrets and values.
package private

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const lockFile = "lock"

// A Folder is one that only the user can read. The process holds a lock in it,
// which the system releases however the process ends.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Anywhere is [New] in the first of the usual places that can be written, and whose
// name can stand in a list of paths and in a pattern, as HELM_PLUGINS must.
func Anywhere(prefix string) (*Folder, error) {
	cache, _ := os.UserCacheDir()
	home, _ := os.UserHomeDir()
	var errs []error
	for _, parent := range []string{os.TempDir(), "/tmp", "/var/tmp", cache, home, "."} {
		absolute, err := filepath.Abs(parent)
		if err != nil || parent == "" || strings.ContainsAny(absolute, "*?[,"+string(filepath.ListSeparator)) {
			continue
		}
		folder, err := New(absolute, prefix)
		if err == nil {
			return folder, nil
		}
		errs = append(errs, err)
	}
	return nil, fmt.Errorf("found no folder to work in; set TMPDIR to one: %w", cmp.Or(append(errs, fs.ErrInvalid)...))
}

// New makes a folder in parent, and removes those with the same prefix whose
// process was killed.
func New(parent, prefix string) (*Folder, error) {
	Sweep(parent, prefix)
	for {
		path, err := os.MkdirTemp(parent, prefix)
		if err != nil {
			return nil, err
		}
		f := &Folder{path, flock.New(filepath.Join(path, lockFile))}
		if err := f.lock.Lock(); err != nil {
			return nil, errors.Join(err, os.RemoveAll(path))
		}
		if _, err := os.Stat(f.lock.Path()); err == nil {
			return f, nil
		}
		_ = f.Remove() // another run swept it up before it was locked
	}
}

// Sweep removes the folders with the prefix whose process was killed.
func Sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent) // what cannot be read or removed is another user's
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		lock := flock.New(filepath.Join(path, lockFile), flock.SetFlag(os.O_RDONLY))
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = (&Folder{path, lock}).Remove()
		}
	}
}

// Remove deletes the folder and all that it holds.
func (f *Folder) Remove() error {
	_ = os.RemoveAll(f.Path) // under the lock, which Windows will not delete
	return errors.Join(f.lock.Close(), os.RemoveAll(f.Path))
}

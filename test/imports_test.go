package test

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The clientset would slow every start of the post-renderer.
func TestTheProgramLinksNoClientset(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", root).Output()
	must(t, err)
	contains(t, string(imports), "k8s.io/client-go/dynamic")
	lacks(t, string(imports), "k8s.io/client-go/kubernetes", "k8s.io/api/rbac/")
}

func TestReadersImportNothingThatEdits(t *testing.T) {
	const internal = "github.com/hookorder/hookorder/internal/"
	for _, reader := range []string{"release/check", "live/apply", "release/timeline"} {
		imports, err := exec.Command("go", "list", "-deps", internal+reader).Output()
		must(t, err)
		contains(t, string(imports), internal+"release/graph")
		if strings.Contains(string(imports), internal+"repair/edit\n") { // which every pass imports
			t.Errorf("%s imports edit", reader)
		}
	}
}

func TestOnlyKubeImportsClientGoAndOnlyTheJournalWrites(t *testing.T) {
	for _, folder := range []string{"internal", "postrender", "hooks"} {
		must(t, filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source, in := readFile(t, path), filepath.Base(filepath.Dir(path))
				if in != "kube" && (strings.Contains(source, `"k8s.io/client-go/`) || in != "journal" && strings.Contains(source, ".Writer()")) {
					t.Errorf("%s reaches past kube or the journal", path)
				}
			}
			return err
		}))
	}
}

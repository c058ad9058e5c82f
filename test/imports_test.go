package test

import (
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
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

func TestImportsRunDownTheTableOfTheManual(t *testing.T) {
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| (`(?:internal|postrender|hooks)[^|]*)\\|").FindAllStringSubmatch(readFile(t, root, "docs", "architecture.md"), -1) {
		names := strings.Fields(strings.NewReplacer("`", "", ",", "").Replace(row[1]))
		for _, name := range names {
			order = append(order, path.Join(path.Dir(names[0]), path.Base(name)))
		}
	}
	list, err := exec.Command("go", "list", "-C", root, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...", "./postrender", "./hooks").Output()
	must(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(list), "github.com/hookorder/hookorder/", "")) {
		packages := strings.Fields(line)
		place := slices.Index(order, packages[0])
		if place < 0 {
			t.Errorf("the table lacks %s", packages[0])
		}
		for _, imported := range packages[1:] {
			if at := slices.Index(order, imported); 0 <= at && at < place {
				t.Errorf("%s imports %s", packages[0], imported)
			}
		}
	}
}

func TestOnlyKubeImportsClientGoAndOnlyTheJournalWrites(t *testing.T) {
	for _, folder := range []string{"internal", "postrender", "hooks"} {
		must(t, filepath.WalkDir(filepath.Join(root, folder), func(file string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
				source, in := readFile(t, file), filepath.Base(filepath.Dir(file))
				if in != "kube" && (strings.Contains(source, `"k8s.io/client-go/`) || in != "journal" && strings.Contains(source, ".Writer()")) {
					t.Errorf("%s reaches past kube or the journal", file)
				}
			}
			return err
		}))
	}
}

package test

import (
	"os/exec"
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

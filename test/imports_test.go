package test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestReadersImportNothingThatEdits(t *testing.T) {
	const internal = "github.com/hookorder/hookorder/internal/"
	for _, reader := range []string{"check", "apply", "timeline"} {
		imports, err := exec.Command("go", "list", "-deps", internal+reader).Output()
		must(t, err)
		contains(t, string(imports), internal+"graph")
		if strings.Contains(string(imports), internal+"edit\n") { // which every pass imports
			t.Errorf("%s imports edit", reader)
		}
	}
}

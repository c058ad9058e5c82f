// Guards breaks each safety guard in turn, and checks that a test which needs no cluster
// then fails. It changes no file: the compiler is given an overlay.
//
//	go run ./test/guards [WORD]    only the guards with that word in their names
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A guard is a piece of code, what breaks it, and the package whose tests must notice.
type guard struct{ name, file, intact, broken, tests string }

func main() {
	failed := false
	for _, g := range guards {
		if len(os.Args) > 1 && !strings.Contains(g.name, os.Args[1]) {
			continue
		}
		if how, err := g.breakOnce(); err != nil {
			failed = true
			fmt.Printf("NOT CAUGHT  %s: %v\n", g.name, err)
		} else {
			fmt.Printf("caught      %s: %s\n", g.name, how)
		}
	}
	if failed {
		os.Exit(1)
	}
}

// breakOnce returns the line with which a test objects.
func (g guard) breakOnce() (string, error) {
	source, err := os.ReadFile(g.file)
	if err != nil || strings.Count(string(source), g.intact) != 1 {
		return "", errors.Join(err, fmt.Errorf("%s does not have %q once", g.file, g.intact))
	}
	folder, err := os.MkdirTemp("", "hookorder-guards-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	broken, overlay := filepath.Join(folder, "broken.go"), filepath.Join(folder, "overlay.json")
	replace, _ := json.Marshal(map[string]map[string]string{"Replace": {g.file: broken}})
	if err := errors.Join(os.WriteFile(broken, []byte(strings.Replace(string(source), g.intact, g.broken, 1)), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	out, _ := exec.Command("go", "test", "-short", "-failfast", "-vet=off", "-overlay", overlay, g.tests).CombinedOutput()
	for _, sign := range []string{"HARM: ", "--- FAIL: "} {
		if at := strings.LastIndex(string(out), sign); at >= 0 {
			line, _, _ := strings.Cut(string(out[at+len(sign):]), "\n")
			return line, nil
		}
	}
	return "", fmt.Errorf("%s", out)
}

package helm

import (
	"debug/buildinfo"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
)

// Find returns the real Helm: HELM_BIN, else the first helm on PATH that is not
// hookorder standing in for it.
func Find() (string, error) {
	if named := os.Getenv("HELM_BIN"); named != "" {
		if path, err := exec.LookPath(named); err != nil || !IsHookorder(path) {
			return path, err
		}
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(folder, "helm")); err == nil && folder != "" && !IsHookorder(path) {
			return path, nil
		}
	}
	return "", errors.New("found no Helm: put helm on PATH, or name it in HELM_BIN")
}

// IsHookorder reports whether a program is hookorder, or a script that runs `hookorder helm`.
func IsHookorder(path string) bool {
	if info, err := buildinfo.ReadFile(path); err == nil {
		own, ok := debug.ReadBuildInfo()
		return ok && info.Main.Path == own.Main.Path
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const script = 8 << 10
	start, _ := io.ReadAll(io.LimitReader(file, script))
	return regexp.MustCompile(`(?m)^[^#\n]*hookorder(-helm|["']?( +\S+)* +helm)["']?\s`).Match(start)
}

package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFlagsBeforeHelmAreOursAndWinOverTheConfig(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte("{fail-fast: true, log-lines: 0, fix: early-database}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]time.Duration{"": 30 * time.Second, "--fail-fast=5s": 5 * time.Second, "--fail-fast=false": 0, "--fail-fast": 30 * time.Second} {
		a := &app{}
		own, rest, ok := a.asHelm(strings.Fields("hookorder --config " + config + " " + flags + " helm upgrade --fix x"))
		if !ok || !slices.Equal(rest, []string{"upgrade", "--fix", "x"}) {
			t.Fatalf("%s: Helm gets %q", flags, rest)
		}
		if s, err := a.settings(own); err != nil || time.Duration(s.FailFast) != want || s.logLines() != 0 || !slices.Equal(s.Fixes, []string{"early-database"}) {
			t.Errorf("%s: got %+v, %v", flags, s, err)
		}
	}
}

func TestAMessageCannotSteerATerminalOrCI(t *testing.T) {
	got := message([]string{"a\n::error::b", "| \x1b[2J ##[error]c ##vso[task.complete] ###[x]\r"})
	if want := "hookorder: a\\n::error::b\n  | \\x1b[2J # #[error]c # #vso[task.complete] ## #[x]\\r\n"; got != want {
		t.Errorf("got %q", got)
	}
}

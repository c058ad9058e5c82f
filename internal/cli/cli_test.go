package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/repair/fix"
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

func TestAWrongTypeIsNamedInTheUsersWords(t *testing.T) {
	for config, want := range map[string]string{
		"notes: please":                          `line 1: notes must be true or false, and not "please"`,
		"scope: all\nlog-lines: many":            `line 2: log-lines must be a whole number, and not "many"`,
		"log-lines: 1.5":                         `log-lines must be a whole number`,
		"target: [helm4]":                        "target must be one word, and not a list",
		"fix: {a: b}":                            "fix must be a name or a list of names, and not a mapping",
		"deployer: [[a]]":                        "each entry of deployer must be one word, and not a list",
		"deployer: [2024]":                       "deployer must be a name or a list of names, and not a list with something else in it",
		"fail-fast: soon":                        "fail-fast must be true, false, or a time such as 30s",
		"ignore: stale-config":                   "ignore must be a list, of which each entry is a mapping with the keys object, rule, source",
		"ignore: [stale-config]":                 `each entry of ignore must be a mapping with the keys object, rule, source, and not "stale-config"`,
		"releases:\n- name: a\n  ignore: {a: b}": "line 3: ignore must be a list",
		"- a":                                    "the config must be a mapping",
	} {
		_, err := parseConfig("config", []byte(config))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", config, err)
		}
	}
}

func TestReleasesAddToTheSettingsOfThoseThatMatch(t *testing.T) {
	s, err := parseConfig("config", []byte("{fix: fresh-config, releases: [{name: 'a*', namespace: data, fix: stuck-hook, ignore: [rule: stale-config]}]}"))
	if err != nil {
		t.Fatal(err)
	}
	for release, matches := range map[[2]string]bool{{"app", "data"}: true, {"app", "web"}: false, {"db", "data"}: false} {
		for _, options := range []engine.Options{s.options(release[0], known(release[1])), s.liveOptions(release[0], release[1])} {
			if !options.Fixes.Has(fix.FreshConfig) {
				t.Errorf("%s lacks the fix of all", release)
			}
			if options.Fixes.Has(rescue.FixStuckHook) != matches || (len(options.Ignore) == 1) != matches {
				t.Errorf("%s: got %+v", release, options)
			}
		}
	}
}

func TestTheManualHasEveryFix(t *testing.T) {
	manual, err := os.ReadFile("../../docs/fixes.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range knownFixes() {
		if !strings.Contains(string(manual), "\n## "+f.Name+"\n") {
			t.Errorf("no section for %s", f.Name)
		}
	}
}

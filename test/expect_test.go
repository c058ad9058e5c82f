package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q in:\n%s", part, text)
		}
	}
}

// inOrder checks that each prefix opens some entries, and all of those come
// before the entries of the next.
func inOrder(t testing.TB, entries []string, prefixes ...string) {
	t.Helper()
	var seen []string
	for _, entry := range entries {
		if i := slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) }); i >= 0 {
			seen = append(seen, prefixes[i])
		}
	}
	if !slices.Equal(slices.Compact(seen), prefixes) {
		t.Errorf("want the order %q, got %q", prefixes, entries)
	}
}

// eventually waits for a controller. The condition returns what is still wrong, or "".
func eventually(t testing.TB, condition func() string) {
	t.Helper()
	within(t, time.Minute, condition)
}

// within is [eventually] with another limit.
func within(t testing.TB, limit time.Duration, condition func() string) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(100 * time.Millisecond) {
		wrong := condition()
		if wrong == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(wrong)
		}
	}
}

func readFile(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func readCase(t testing.TB, name string) string {
	t.Helper()
	return readFile(t, "testdata", "cases", name+".yaml")
}

package postrender

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var update = flag.Bool("update", false, "write the golden files anew")

var targets = []Target{TargetAnnotate, TargetHelm4, TargetOrder, TargetMarketplace, TargetArgoCD}

// demo returns the options for the release rel in the namespace demo.
func demo(target Target, fixes ...string) Options {
	return Options{Target: target, Release: "rel", Namespace: "demo", Fixes: fixes}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// render also checks that a second pass changes nothing.
func render(t *testing.T, options Options, in string) *Result {
	t.Helper()
	first, err := Renderer{options}.Render(strings.NewReader(in))
	if err != nil {
		t.Fatal(err)
	}
	second, err := Renderer{options}.Render(strings.NewReader(first.Manifests()))
	if err != nil {
		t.Fatal("second pass:", err)
	}
	equal(t, "the second pass for "+string(options.Target), second.Manifests(), first.Manifests())
	return first
}

func judge(t *testing.T, options Options, in string) *Result {
	t.Helper()
	result, err := Renderer{options}.Check(strings.NewReader(in))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// found lists the findings of the rules, or of all, as "rule Kind/name".
func found(result *Result, rules ...string) []string {
	var list []string
	for _, f := range result.Findings {
		if len(rules) == 0 || slices.Contains(rules, f.Rule) {
			list = append(list, f.Rule+" "+f.Object.String())
		}
	}
	return list
}

// changed lists the changes but moves, as "Kind/name: detail".
func changed(result *Result) []string {
	var list []string
	for _, c := range result.Changes {
		if c.Action != "move" {
			list = append(list, c.Object.String()+": "+c.Detail)
		}
	}
	return list
}

// files reads the files that match, by name without extension.
func files(t *testing.T, pattern string) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatal("no file matches", pattern)
	}
	texts := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))] = string(data)
	}
	return texts
}

func cases(t *testing.T) map[string]string {
	t.Helper()
	return files(t, "../test/testdata/cases/*.yaml")
}

// corpus reads third-party manifests, which are not part of the repository.
func corpus(t *testing.T, folder string) map[string]string {
	t.Helper()
	dir := os.Getenv("HOOKORDER_CORPUS")
	if dir == "" {
		t.Skip("HOOKORDER_CORPUS is not set")
	}
	return files(t, filepath.Join(dir, folder, "*.yaml"))
}

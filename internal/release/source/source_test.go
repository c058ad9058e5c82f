package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachChartOfAStreamKeepsItsLines(t *testing.T) {
	const stream = "Pulled: registry.example/a:1\n---\n# Source: a/t.yaml\nkind: A\n---\n# Source: b/t.yaml\nkind: B\n---\nkind: C\n---\n# Source: a/charts/b/t.yaml\nkind: D"
	releases, err := Read(strings.NewReader(stream), "", false)
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, r := range releases {
		for i, line := range strings.Split(r.Manifests, "\n") {
			if line != "" && line[0] != '#' && line[0] != '-' {
				got += fmt.Sprintf("%s:%d %s, ", r.Part, r.LinesBefore+i+1, line)
			}
		}
	}
	if want := "a:4 kind: A, a:12 kind: D, b:7 kind: B, b:9 kind: C, "; got != want {
		t.Errorf("got %s", got)
	}
}

func TestLocateFindsTheObjectAmongItsLikes(t *testing.T) {
	const template = `{{- if .Values.off }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-off
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "name" . }}-on
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Values.first }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Values.second }}
`
	chart := t.TempDir()
	for name, text := range map[string]string{chartFile: "name: c", "t.yaml": template} {
		if err := os.WriteFile(filepath.Join(chart, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	release := Release{Chart: chart}
	for _, name := range []string{"rel-on", "x", "y"} {
		release.Manifests += "---\n# Source: c/t.yaml\n{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}}\n"
	}
	for rendered, want := range map[int]int{3: 8, 6: 13, 9: 18} {
		if _, got := release.Locator("").Locate("c/t.yaml", rendered); got != want {
			t.Errorf("the object at %d: got line %d, want %d", rendered, got, want)
		}
	}
}

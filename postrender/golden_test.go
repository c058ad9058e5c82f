package postrender

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

// A golden file holds a case's findings, the changes of every target, and the output for Helm 4.
func TestGolden(t *testing.T) {
	for name, in := range cases(t) {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			got.WriteString("== check\n")
			for _, f := range judge(t, demo(""), in).Findings {
				fmt.Fprintf(&got, "%s %s: %s\n  fix: %s\n", f.Severity, f.Rule, f.Message, f.Fix)
			}
			for _, target := range targets {
				fmt.Fprintln(&got, "==", target)
				result := render(t, demo(target), in)
				for _, c := range result.Changes {
					fmt.Fprintf(&got, "%s %s: %s\n", c.Action, c.Object, c.Detail)
				}
				for _, finding := range found(result, "late-dependency") {
					fmt.Fprintln(&got, "still", finding)
				}
			}
			out := render(t, demo(TargetHelm4), in).Manifests()
			if added, ok := strings.CutPrefix(out, in); ok {
				out = "(the input)\n" + added
			}
			got.WriteString("== output for helm4\n" + out)

			file := "testdata/" + name + ".golden"
			if *update {
				if err := os.WriteFile(file, []byte(got.String()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			equal(t, file, got.String(), files(t, file)[name])
		})
	}
}

func TestHealthyCasesKeepTheirBytes(t *testing.T) {
	all := cases(t)
	for _, name := range []string{"same-name-hook-twin", "scalars-and-separators"} {
		for _, in := range []string{all[name], strings.ReplaceAll(all[name], "\n", "\r\n")} {
			equal(t, name, render(t, Options{}, in).Manifests(), in)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	documents := func(text string, edit func(string) string) (out string) {
		for _, doc := range strings.Split(text, "\n---\n")[1:] {
			out += edit(doc + "\n")
		}
		return out
	}
	asJSON := func(doc string) string {
		data, err := yaml.YAMLToJSON([]byte(doc))
		if err == nil {
			data, err = json.MarshalIndent(json.RawMessage(data), "", "\t")
		}
		if err != nil {
			t.Fatal(err)
		}
		return string(data) + "\n"
	}
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, old, with) }
	}
	variants := map[string]func(string) string{
		"CRLF":              replace("\n", "\r\n"),
		"BOM":               func(text string) string { return "\ufeff" + text },
		"no final newline":  strings.TrimSpace,
		"separator comment": replace("\n---\n", "\n--- # next\n"),
		"empty documents":   replace("\n---\n", "\n---\n\n---\n# nothing\n---\n"),
		"end markers":       replace("\n---\n", "\n...\n---\n"),
		"repeated keys":     replace("\nkind:", "\nkind: Wrong\nkind:"),
		"null annotations":  replace("\nmetadata:\n", "\nmetadata:\n  annotations:\n"),
		"flow annotations":  replace("\nmetadata:\n", "\nmetadata:\n  annotations: {}\n"),
		"anchors":           replace("\nmetadata:\n", "\nmetadata:\n  labels: &l {a: b}\n  annotations: *l\n"),
		"JSON":              func(text string) string { return documents(text, asJSON) },
		"separated JSON": func(text string) string {
			return documents(text, func(doc string) string { return "---\n" + asJSON(doc) })
		},
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		},
	}
	for name, clean := range cases(t) {
		for variant, save := range variants {
			t.Run(name+"/"+variant, func(t *testing.T) {
				for _, target := range targets {
					got, want := render(t, demo(target), save(clean)), render(t, demo(target), clean)
					equal(t, "changes", got.Changes, want.Changes)
					equal(t, "findings", found(got), found(want))
				}
			})
		}
	}
}

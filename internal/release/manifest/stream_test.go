package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestUneditedStreamsKeepTheirBytes(t *testing.T) {
	for text, objects := range map[string]int{
		"": 0, "\n": 0, "# only a comment": 0, "---\n---\n": 0, "null\n": 0,
		"# head\n---\n" + account + "---\n# empty\n---\n\n--- # comment\n" + configMap + "...\n---\n": 2,
		crlf(account + "---\n" + configMap): 2,
		"%YAML 1.1\n---\n" + account:        1,
		strings.TrimSuffix(account, "\n"):   1,
		jsonAccount:                         1,
		list:                                1,
	} {
		stream := read(t, text)
		if got := written(t, stream); got != text || len(stream.Objects) != objects {
			t.Errorf("%q gives %q, with %d objects", text, got, len(stream.Objects))
		}
	}
}

// bodies are layouts in which a careless scan would take data for structure.
var bodies = []string{
	configMap,
	"apiVersion: v1\nkind: ConfigMap\ndata:\n  a: \"x\nmetadata: {name: wrong}\n  \"\nmetadata: {name: c}\n",
	"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  a: 'x\nmetadata: {name: wrong}\n  '\n",
	"apiVersion: v1\nkind: ConfigMap\ndata:\n  a: &n c\nmetadata: {name: *n}\n",
	"apiVersion: v1\nkind: ConfigMap\ndata:\n  a: it's\n    \"so\n# comment\n  b: [x,\n    y]\nmetadata:\n  name: c\n",
	"apiVersion: v1\nkind: Secret\nx: \"\ndata:\n  a\"\nmetadata: {name: c}\n",
	"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec:\n  versions:\n  - schema:\n      description: >-\n        \"open\nmetadata:\n  name: c\n",
}

func TestBodiesHideNothing(t *testing.T) {
	for _, text := range bodies {
		if o := read(t, text).Objects[0]; o.Name != "c" {
			t.Errorf("the name is %q in\n%s", o.Name, text)
		}
	}
}

func TestBodiesAreNotParsed(t *testing.T) {
	if data := read(t, configMap).Objects[0].Get("data"); data.node.Tag != bodyTag {
		t.Errorf("data was parsed into %v", data.TextMap())
	}
}

func TestErrorsTellWhereAndWhy(t *testing.T) {
	const before = account + "---\n# Source: c/templates/t.yaml\n" + head // eight lines
	for in, want := range map[string]string{
		before + "metadata:\n\tname: a\n":                       "line 10 (c/templates/t.yaml): invalid YAML: found character that cannot start any token (a tab is used to indent)",
		before + "a: b: c\n":                                    "line 9 (c/templates/t.yaml): invalid YAML: mapping values are not allowed in this context",
		before + "a: \"open\n":                                  "line 9 (c/templates/t.yaml): invalid YAML: found unexpected end of stream",
		before + "a: [open\n":                                   "line 9 (c/templates/t.yaml): invalid YAML: did not find expected ',' or ']'",
		before + "a: *hunter2\n":                                `line 9 (c/templates/t.yaml): invalid YAML: an alias has no anchor: quote a value that starts with "*"`,
		before + "```\n":                                        "line 9 (c/templates/t.yaml): invalid YAML: found character that cannot start any token (remove the Markdown fence)",
		account + "---apiVersion: v1\n":                         `line 5: the separator "---" needs a line of its own`,
		account + "---\nPulled: registry.example/chart:1\n":     "line 6: not a Kubernetes object: it needs an apiVersion and a kind",
		strings.ReplaceAll(account+"---\n"+account, "\n", "\r"): "line 1: invalid YAML: lines must end in LF or CRLF, not in CR alone",
		head + "metadata:\n  annotations:\n    " + FilenameAnnotation + ": 'c/t.yaml'\na: b: c\n": "line 6 (c/t.yaml): invalid YAML: mapping values are not allowed in this context",
	} {
		if _, err := Read(strings.NewReader(in)); err == nil || err.Error() != want {
			t.Errorf("%q\n got %v\nwant %s", in, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for in, want := range map[string]error{
		account + "a: " + nested(999):                               nil,
		account + "a: " + nested(1001):                              errTooDeep,
		account + "a: " + nested(100_000):                           errTooDeep,
		account + "a:\n" + strings.Repeat("- ", 2000) + "x":         errTooDeep,
		"apiVersion: v1\nkind: Secret\ndata:\n  a: " + nested(2000): errTooDeep,
		account + laughs:                                            errAliases,
		account + "a: &a [*a]\n":                                    errAliases,
	} {
		if _, err := Read(strings.NewReader(in)); (err == nil) != (want == nil) || err != nil && !strings.HasSuffix(err.Error(), want.Error()) {
			t.Errorf("%.70q: got %v, want %v", in, err, want)
		}
	}
	if _, err := Read(endless{}); !errors.Is(err, errTooLarge) {
		t.Errorf("endless input: got %v", err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestDenseInputIsRefused(t *testing.T) {
	const head = "---\napiVersion: v1\nkind: Thing\nspec: "
	for name, text := range map[string]string{
		"one document":   head + "[" + strings.Repeat("1,", 3_000_000) + "1]\n",
		"a skipped body": "apiVersion: v1\nkind: ConfigMap\ndata:\n  a:\n" + strings.Repeat("  - - - - -\n", 1_000_000),
		"many documents": strings.Repeat(head+"["+strings.Repeat("1,", 300_000)+"1]\n", 10),
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), "too dense") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

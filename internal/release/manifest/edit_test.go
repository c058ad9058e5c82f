package manifest

import (
	"slices"
	"strings"
	"testing"
)

const (
	head        = "apiVersion: v1\nkind: ServiceAccount\n"
	account     = head + "metadata:\n  name: a\n"
	jsonAccount = `{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}}` + "\n"
	configMap   = "apiVersion: v1\nkind: ConfigMap\ndata:\n  text: |\n    ---\n    kind: Secret\nmetadata:\n  name: c\n"
	listHead    = "apiVersion: v1\nkind: List\nitems:\n"
	firstItem   = "# the first\n- kind: A # a\n  text: |\n    x\n    # y\n"
	secondItem  = "\n# the second\n-   kind:   B\n"
	list        = listHead + firstItem + secondItem + "# the end\n"
)

func annotate(o *Object) { o.Annotate("k", "v") }

func reverse(o *Object) { slices.Reverse(o.Items) }

var edits = []struct {
	name     string
	edit     func(*Object)
	in, want string
}{
	{"no annotations", annotate, account, account + "  annotations:\n    k: v\n"},
	{"no metadata", annotate, head, head + "metadata:\n  annotations:\n    k: v\n"},
	{"no final newline", annotate, head + "metadata:\n  name: a", account + "  annotations:\n    k: v\n"},
	{"null", annotate, account + "  annotations:\n  x: 1\n", account + "  annotations:\n    k: v\n  x: 1\n"},
	{"written null", annotate, account + "  annotations: ~\n", account + "  annotations:\n    k: v\n"},
	{"empty", annotate, account + "  annotations: {}\n", account + "  annotations:\n    k: v\n"},
	{"flow", annotate, account + "  annotations: { a: b } # c\n", account + "  annotations: { a: b, \"k\": \"v\" } # c\n"},
	{"deep indent", annotate, account + "  annotations:\n        a: b\n\n# c\nx: 1\n", account + "  annotations:\n        a: b\n        k: v\n\n# c\nx: 1\n"},
	{"replace", annotate, account + "  annotations:\n    'k': \"é\" # c\n", account + "  annotations:\n    'k': v # c\n"},
	{"same", annotate, account + "  annotations: {k: 'v'}\n", account + "  annotations: {k: 'v'}\n"},
	{"after a block scalar", annotate, account + "  annotations:\n    a: |+\n      # b\n\nx: 1\n", account + "  annotations:\n    a: |+\n      # b\n\n    k: v\nx: 1\n"},
	{"end marker", annotate, account + "...\n", account + "  annotations:\n    k: v\n...\n"},
	{"repeated block", annotate, account + "  annotations:\n    a: b\n  annotations:\n    c: d\n", account + "  annotations:\n    a: b\n  annotations:\n    c: d\n    k: v\n"},
	{"CRLF", annotate, crlf(account), crlf(account + "  annotations:\n    k: v\n")},
	{"JSON", annotate, jsonAccount, strings.Replace(jsonAccount, `"a"`, `"a", "annotations": {"k": "v"}`, 1)},
	{"skipped body", annotate, configMap, configMap + "  annotations:\n    k: v\n"},
	{
		"alias of labels", annotate,
		account + "  labels: &l\n    a: b\n  annotations: *l\n", account + "  labels: &l\n    a: b\n  annotations:\n    a: b\n    k: v\n",
	},
	{
		"anchor of labels", annotate,
		account + "  annotations: &l\n    a: b\n  labels: *l\n", account + "  annotations: &l\n    a: b\n    k: v\n  labels:\n    a: b\n",
	},
	{"delete", func(o *Object) { o.Delete("metadata", "x") }, account + "  x: 1\n  # c\n  x: 2\n  y: 3\n", account + "  # c\n  y: 3\n"},
	{"append", func(o *Object) { o.Append(Path{"s"}, Map().With("a", Text("b"))) }, account + "s:\n- c\nt: 1\n", account + "s:\n- c\n- a: b\nt: 1\n"},
	{"move items", reverse, list, listHead + secondItem + firstItem + "# the end\n"},
	{"move flow items", reverse, "{apiVersion: v1, kind: List, items: [ {kind: A},\n {kind:  B} ]}\n", "{apiVersion: v1, kind: List, items: [ {kind:  B},\n {kind: A} ]}\n"},
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func read(t *testing.T, text string) *Stream {
	t.Helper()
	stream, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func written(t *testing.T, stream *Stream) string {
	t.Helper()
	out, err := stream.Text()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(out, "")
}

func TestEditsChangeOnlyTheirLines(t *testing.T) {
	for _, c := range edits {
		t.Run(c.name, func(t *testing.T) {
			stream := read(t, c.in)
			c.edit(stream.Objects[0])
			if got := written(t, stream); got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{"", "-10", "on", "No", "null", "~", "1e3", "0x1", "2026-01-01", "a: b", "a #b", "*a", "{a}", "a\n---\nb: c", "\x00\x1b\u2028é\"'\\", " a "} {
		for _, in := range []string{account, jsonAccount} {
			stream := read(t, in)
			stream.Objects[0].Annotate("k", text)
			objects, err := decode(written(t, stream))
			if err != nil || len(objects) != 1 {
				t.Fatalf("%q: %d objects, %v", text, len(objects), err)
			}
			if got, ok := objects[0].GetAnnotations()["k"]; !ok || got != text {
				t.Errorf("wrote %q, Helm reads %q", text, got)
			}
		}
	}
}

func TestCopyHasItsOwnEdits(t *testing.T) {
	stream := read(t, account)
	c := stream.Objects[0].Copy()
	annotate(c)
	stream.Objects = append(stream.Objects, c)
	if got, want := written(t, stream), account+"---\n"+account+"  annotations:\n    k: v\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestImpossibleEditIsAnError(t *testing.T) {
	stream := read(t, account+"  annotations: [a]\n")
	annotate(stream.Objects[0])
	if out, err := stream.Text(); err == nil || !strings.Contains(err.Error(), "metadata.annotations is not a mapping") {
		t.Errorf("got %q, %v", out, err)
	}
}

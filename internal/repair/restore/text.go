package restore

import (
	"iter"
	"strings"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// reshape gives each text of an object the newlines that it has in the plain rendering. It writes what it
// changes in quotes, which Helm's second rewriting leaves alone. Unless toTheEnd, each keeps the end that it has.
func reshape(o, plain *manifest.Object, toTheEnd bool) {
	if text, _ := plain.YAML(); !mayHaveChanged(text) {
		return
	}
	for top := range plain.Get().Entries() {
		body, edited := o.Body(top), false
		for path, want := range texts(nil, plain.Body(top)) {
			got := body.Get(path...)
			if !toTheEnd {
				want = withEndOf(want, got.Text())
			}
			if shaped := inShapeOf(want, got.Text()); got.IsString() && shaped != got.Text() {
				if !edited {
					o.Set(manifest.Path{top}, body)
				}
				o.Set(manifest.Path{top}.Join(path...), manifest.Text(shaped))
				edited = true
			}
		}
	}
}

// withEndOf returns a text with the last newlines of another. Where Helm has cut
// the blanks before those, it has cut the newlines with them, as at the end of a hook.
func withEndOf(want, got string) string {
	want = strings.TrimRight(want, "\n")
	lines := strings.TrimRight(got, "\n")
	if lines != want && strings.TrimRight(got, " \t\n") == want {
		return want
	}
	return want + got[len(lines):]
}

// mayHaveChanged spares the parsing of a large document whose only block scalars are literal, and strip their end.
func mayHaveChanged(text string) bool {
	for line := range strings.Lines(text) {
		header, _, _ := strings.Cut(line, " #")
		header = strings.TrimRight(header, "+0123456789 \t\r\n")
		if strings.HasSuffix(header, " |") || strings.HasSuffix(strings.TrimRight(header, "-0123456789"), " >") {
			return true
		}
	}
	return false
}

// texts yields the strings that have a newline, with their paths.
func texts(path manifest.Path, v manifest.Value) iter.Seq2[manifest.Path, string] {
	return func(yield func(manifest.Path, string) bool) {
		if strings.Contains(v.Text(), "\n") && !yield(path, v.Text()) {
			return
		}
		for step, value := range parts(v) {
			for below, text := range texts(path.Join(step), value) {
				if !yield(below, text) {
					return
				}
			}
		}
	}
}

// inShapeOf returns the lines of got with the newlines of want. The lines themselves may differ, by a random password.
func inShapeOf(want, got string) string {
	isNewline := func(r rune) bool { return r == '\n' }
	if strings.TrimRight(want, " \t\n") == strings.TrimRight(got, " \t\n") { // Helm cuts the blanks at a document's end too
		return want
	}
	lines := strings.FieldsFunc(got, isNewline)
	if len(lines) != len(strings.FieldsFunc(want, isNewline)) {
		return got
	}
	var shaped strings.Builder
	for line := range strings.Lines(want) {
		if line != "\n" {
			shaped.WriteString(lines[0])
			lines = lines[1:]
		}
		if strings.HasSuffix(line, "\n") {
			shaped.WriteByte('\n')
		}
	}
	return shaped.String()
}

// Package manifest reads and writes streams of Kubernetes objects without
// disturbing them.
//
// A stream is split by bytes. Each document keeps its text, and an edit changes
// only a draft of its tree. On writing, the difference between tree and draft
// is spliced into the text, which is parsed again and must equal the draft.
// No other package writes YAML.
package manifest

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Stream is a series of YAML or JSON documents.
type Stream struct {
	// Objects are the documents that hold an object, in the order of writing.
	// Callers may reorder, add and remove them.
	Objects []*Object

	head, tail   string    // comments before the first separator; empty documents after the last object
	crlf         bool      // the line end for new documents
	unterminated *document // the last document, if the input lacked a final newline
}

// roomForInput spares most releases any copying as they are read. What they do
// not fill is never touched, so it takes no memory.
const roomForInput = 16 << 20

// Read parses UTF-8, or UTF-16 with a byte order mark. A fault in the input is
// reported as an [*Error].
func Read(r io.Reader) (*Stream, error) {
	text, err := Decode(r)
	if err != nil {
		return nil, err
	}
	return parseStream(withoutPullReport(text))
}

// withoutPullReport blanks the lines that Helm prints before the manifests of a chart from a registry.
func withoutPullReport(text string) string {
	pulled, rest, _ := strings.Cut(text, "\n")
	digest, rest, _ := strings.Cut(rest, "\n")
	if !strings.HasPrefix(pulled, "Pulled: ") || !strings.HasPrefix(digest, "Digest: sha256:") {
		return text
	}
	return "\n\n" + rest
}

// Decoded returns a reader of what [Decode] has returned, which [Read] then parses without another copy.
func Decoded(text string) io.Reader { return decoded{strings.NewReader(text), text} }

type decoded struct {
	io.Reader
	text string
}

// Decode returns the text that [Read] would parse.
func Decode(r io.Reader) (string, error) {
	if d, ok := r.(decoded); ok {
		return d.text, nil
	}
	var text strings.Builder
	if sized, ok := r.(interface{ Len() int }); ok {
		text.Grow(min(sized.Len(), maxInput))
	} else {
		text.Grow(roomForInput)
	}
	utf8 := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	if _, err := io.Copy(&text, io.LimitReader(utf8, maxInput+1)); err != nil {
		return "", fmt.Errorf("reading the manifests: %w", err)
	}
	if text.Len() > maxInput {
		return "", errTooLarge
	}
	return text.String(), nil
}

func parseStream(text string) (*Stream, error) {
	s := &Stream{crlf: lineEnd(text) != "\n"}
	limits := newLimits(len(text))
	var empty strings.Builder // documents without an object travel with the next one that has one
	source := ""
	for doc := range parsed(split(text), s.eol()) {
		// Helm names a file of crds/ once, however many documents it holds. And where a
		// template has two separators in a row, the second comes between the name and the object.
		keepsSource := InCRDs(source) || empty.Len() > 0
		if own := doc.sourceComment(); own != "" || !keepsSource {
			source = own
		}
		raw := doc.text
		if doc.unterminated {
			raw, s.unterminated = strings.TrimSuffix(raw, s.eol()), doc
		}
		object, err := doc.object(text, source, limits)
		switch {
		case err != nil:
			return nil, err
		case object != nil && len(s.Objects) == maxObjects:
			return nil, &Error{Source: source, Line: object.Line, Reason: errTooMany.Error()}
		case object != nil:
			object.lead = empty.String()
			empty.Reset()
			s.Objects = append(s.Objects, object)
		case doc.line == 1 && !doc.separated():
			s.head = raw
		default:
			empty.WriteString(raw)
		}
	}
	s.tail = empty.String()
	return s, nil
}

// batchSize is how many bytes are parsed before the limits are applied to them.
const batchSize = 256 << 10

// parsed yields the documents with their trees, and ends each in a newline.
func parsed(documents iter.Seq[*document], eol string) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		var batch []*document
		size := 0
		flush := func() bool {
			inParallel(len(batch), func(i int) { batch[i].parse() })
			for _, doc := range batch {
				if !yield(doc) {
					return false
				}
			}
			batch, size = batch[:0], 0
			return true
		}
		for doc := range documents {
			if !strings.HasSuffix(doc.text, "\n") {
				doc.text, doc.unterminated = doc.text+eol, true
			}
			batch, size = append(batch, doc), size+len(doc.text)
			if size >= batchSize && !flush() {
				return
			}
		}
		flush()
	}
}

// Bytes is [Stream.Text] in one piece.
func (s *Stream) Bytes() ([]byte, error) {
	pieces, err := s.Text()
	return []byte(strings.Join(pieces, "")), err
}

// Text returns the stream as UTF-8, with every edit applied and verified. It
// comes in pieces, most of which are the input's own memory.
func (s *Stream) Text() ([]string, error) {
	texts, errs := make([]string, len(s.Objects)), make([]error, len(s.Objects))
	inParallel(len(s.Objects), func(i int) { texts[i], errs[i] = s.Objects[i].render(s.eol()) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	pieces := []string{s.head}
	for i, o := range s.Objects {
		text := texts[i]
		pieces = append(pieces, o.lead)
		// A stream that opens with a brace is taken for JSON, which has no separators.
		if !isMarker(text, "---") && (i > 0 || o.lead != "" || len(s.Objects) > 1 && text[0] == '{') {
			pieces = append(pieces, "---"+s.eol())
		}
		if i == len(s.Objects)-1 && o.doc != nil && o.doc == s.unterminated && text == o.doc.text {
			text = strings.TrimSuffix(text, s.eol())
		}
		pieces = append(pieces, text)
	}
	return append(pieces, s.tail), nil
}

// FromHelm4 reports whether Helm 4 handed the stream to a post-renderer.
func (s *Stream) FromHelm4() bool {
	for _, o := range s.Objects {
		if _, ok := o.Annotation(FilenameAnnotation); ok {
			return true
		}
	}
	return false
}

// InCRDs reports whether a source file lies in the crds/ folder of a chart or
// of one of its subcharts.
func InCRDs(source string) bool {
	parts := strings.Split(source, "/")
	for len(parts) > 3 && parts[1] == "charts" {
		parts = parts[2:]
	}
	return len(parts) > 2 && parts[1] == "crds" || len(parts) > 1 && parts[0] == "crds" && parts[1] != "templates"
}

// lineEnd returns the line end of text's first line.
func lineEnd(text string) string {
	if i := strings.IndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

func (s *Stream) eol() string {
	if s.crlf {
		return "\r\n"
	}
	return "\n"
}

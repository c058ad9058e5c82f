package manifest

import (
	"errors"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// FilenameAnnotation is where Helm 4 tells a post-renderer an object's template.
const FilenameAnnotation = "postrenderer.helm.sh/postrender-filename"

// A document is a piece of the input: a separator, comments and at most one object.
type document struct {
	text string
	line int        // of text's first line in the stream
	root *yaml.Node // as parsed; never changed
	err  error      // why it has none
	// unterminated is set if the input lacked text's last newline.
	unterminated bool
}

func (d *document) separated() bool { return strings.HasPrefix(d.text, "---") }

// parse gives the document its tree, unless it is empty.
func (d *document) parse() {
	if d.empty() {
		return
	}
	if d.err = CheckDensity(d.text); d.err == nil {
		d.root, d.err = parse(d.text)
	}
}

// object returns that of a parsed document. It returns nil if there is no object in it.
func (d *document) object(stream, source string, limits *limits) (*Object, error) {
	fail := func(line int, reason string) error {
		if source == "" {
			source = d.filenameInText()
		}
		return &Error{Source: source, Line: d.line + line - 1, Reason: reason}
	}
	if d.separated() && !isMarker(d.text, "---") {
		return nil, fail(1, `the separator "---" needs a line of its own`)
	}
	root, err := d.root, d.err
	switch {
	case errors.Is(err, errTooDense):
		return nil, fail(1, err.Error())
	case errors.Is(err, io.EOF), err == nil && isNull(root):
		return nil, nil
	case err != nil:
		return nil, fail(explain(err, d.text, stream))
	}
	if err := limits.admit(root, len(d.text)); err != nil {
		return nil, fail(root.Line, err.Error())
	}
	o := newObject(root, source, d.line-1)
	o.doc = d
	// What Helm 4 passes on is Helm's to judge: it may be a hook that never runs.
	if _, fromHelm := o.Annotation(FilenameAnnotation); !fromHelm && (o.Kind == "" || o.Get("apiVersion").Text() == "") {
		return nil, fail(root.Line, "not a Kubernetes object: it needs an apiVersion and a kind")
	}
	return o, nil
}

// empty reports whether the document is only markers, directives and comments.
func (d *document) empty() bool {
	for line := range strings.Lines(d.text) {
		if isMarker(line, "---") || isMarker(line, "...") {
			line = line[3:]
		}
		if !isTrivia(line) && !isMarker(line, "%YAML") {
			return false
		}
	}
	return !hasRareLineBreak(d.text) // which would end a comment early
}

// sourceComment returns the file that Helm's "# Source:" comment names.
func (d *document) sourceComment() string {
	for line := range strings.Lines(d.text) {
		line = strings.TrimPrefix(strings.TrimPrefix(line, "---"), " ")
		if source, ok := strings.CutPrefix(line, "# Source: "); ok {
			return strings.TrimSpace(source)
		}
		if !isTrivia(line) {
			break
		}
	}
	return ""
}

// filenameInText finds Helm 4's annotation in a document that does not parse.
func (d *document) filenameInText() string {
	_, rest, _ := strings.Cut(d.text, FilenameAnnotation+": ")
	return strings.Trim(rest[:nextLine(rest, 0)], `'"`+whitespace)
}

// parse returns the tree of one document, with bulky bodies left as text.
func parse(text string) (*yaml.Node, error) {
	if root := parseHeader(text); root != nil {
		return root, nil
	}
	return parseWhole(text)
}

func parseWhole(text string) (*yaml.Node, error) {
	var doc, extra yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&doc); err != nil {
		return nil, err
	}
	switch err := decoder.Decode(&extra); {
	case err == nil:
		return nil, errors.New("lines must end in LF or CRLF, not in CR alone")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return doc.Content[0], nil
}

// sourceLine is the comment that names a new document's template.
func sourceLine(o *Object) string {
	if _, named := o.Annotation(FilenameAnnotation); named || o.Source == "" || strings.ContainsFunc(o.Source, notPrintable) {
		return ""
	}
	return "# Source: " + o.Source + "\n"
}

func notPrintable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }

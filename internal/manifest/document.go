package manifest

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// FilenameAnnotation is where Helm 4 tells a post-renderer an object's template.
const FilenameAnnotation = "postrenderer.helm.sh/postrender-filename"

// An Error is a fault in the input. It never quotes the input's values, which
// may be secret.
type Error struct {
	Source string // the chart's template, if known
	Line   int    // in the stream
	Reason string
}

func (e *Error) Error() string {
	if e.Source == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return fmt.Sprintf("line %d (%s): %s", e.Line, e.Source, e.Reason)
}

// A document is a piece of the input: a separator, comments and at most one object.
type document struct {
	text string
	line int        // of text's first line in the stream
	root *yaml.Node // as parsed; never changed
}

func (d *document) separated() bool { return strings.HasPrefix(d.text, "---") }

// object parses the document. It returns nil if there is no object in it.
func (d *document) object(source string, limits *limits) (*Object, error) {
	fail := func(line int, reason string) error {
		if source == "" {
			source = d.filenameInText()
		}
		return &Error{Source: source, Line: d.line + line - 1, Reason: reason}
	}
	if d.separated() && !isMarker(d.text, "---") {
		return nil, fail(1, `the separator "---" needs a line of its own`)
	}
	if d.empty() {
		return nil, nil
	}
	root, err := parse(d.text)
	if err != nil {
		return nil, fail(explain(err))
	}
	if root.ShortTag() == yaml.NodeTagNull && root.Kind == yaml.ScalarNode {
		return nil, nil
	}
	if err := limits.admit(root); err != nil {
		return nil, fail(root.Line, err.Error())
	}
	d.root = root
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
	return true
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
		return nil, errors.New("documents must be separated by lines that end in LF or CRLF")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return doc.Content[0], nil
}

// explain turns the parser's error into a line of the document and a reason.
func explain(err error) (line int, reason string) {
	line, reason = 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(reason, "line "); ok {
		number, problem, _ := strings.Cut(rest, ": ")
		if n, err := strconv.Atoi(number); err == nil {
			line, reason = n, problem
		}
	}
	switch {
	case strings.HasPrefix(reason, "exceeded max depth"):
		return line, errTooDeep.Error()
	case strings.HasPrefix(reason, "unknown anchor"): // the "anchor" may be a password
		reason = `an alias in this document has no anchor: quote a value that starts with "*"`
	case strings.HasPrefix(reason, "did not find expected") && !strings.Contains(reason, "':'") && line > 1:
		line++ // the parser, unlike its scanner, counts from zero
	}
	return line, "invalid YAML: " + reason
}

// sourceLine is the comment that names a new document's template.
func sourceLine(o *Object) string {
	if _, named := o.Annotation(FilenameAnnotation); named || o.Source == "" || strings.ContainsFunc(o.Source, notPrintable) {
		return ""
	}
	return "# Source: " + o.Source + "\n"
}

func notPrintable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }

package manifest

import (
	"fmt"
	"strconv"
	"strings"
)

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

// explain turns the parser's error into a line of the document and a reason.
// The stream is where the document came from.
func explain(err error, text, stream string) (line int, reason string) {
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
		_, anchor, _ := strings.Cut(strings.TrimSuffix(reason, "' referenced"), "'")
		above, _, _ := strings.Cut(text, "*"+anchor)
		line, reason = 1+strings.Count(above, "\n"), `an alias has no anchor: quote a value that starts with "*"`
		if strings.Contains(stream, " &"+anchor) && !strings.Contains(above, "&"+anchor) {
			reason = "an alias has its anchor in another document. Helm 4.2 splits a List so for any post-renderer: write its items out without shared anchors"
		}
	case strings.HasPrefix(reason, "did not find expected") && !strings.Contains(reason, "':'") && line > 1:
		line++ // the parser, unlike its scanner, counts from zero
	}
	return line, "invalid YAML: " + reason + LikelyCause(around(text, line))
}

// around returns a line with the one above and the one below.
func around(text string, line int) string {
	at := 0
	for range line - 2 {
		at = nextLine(text, at)
	}
	return text[at:nextLine(text, nextLine(text, nextLine(text, at)))]
}

// LikelyCause names what an editor or a paste has left in some YAML, and the eye
// does not see. It is worded to follow an error, or is "".
func LikelyCause(text string) string {
	for l := range strings.Lines(text) {
		switch {
		case strings.HasPrefix(l[indentAt(l, 0):], "\t"):
			return " (a tab is used to indent)"
		case strings.Contains(l, "\u00a0"):
			return " (there is a no-break space here)"
		case strings.Contains(l, "\ufeff"):
			return " (there is a byte order mark here, as from joining files)"
		case strings.HasPrefix(l, "```"):
			return " (remove the Markdown fence)"
		}
	}
	return ""
}

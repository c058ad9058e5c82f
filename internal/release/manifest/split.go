package manifest

import (
	"encoding/json"
	"iter"
	"strings"
)

// split cuts text into documents that add up to it. A document starts at a
// "---" line, after a "..." line, or after a JSON value that another follows.
func split(text string) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		for line := 1; text != ""; {
			end := documentEnd(text)
			for _, part := range splitJSON(text[:end]) {
				if !yield(&document{text: part, line: line}) {
					return
				}
				line += strings.Count(part, "\n")
			}
			text = text[end:]
		}
	}
}

// documentEnd returns the length of text's first document.
func documentEnd(text string) int {
	closed := isMarker(text, "...")
	for at := nextLine(text, 0); at < len(text); at = nextLine(text, at) {
		switch rest := text[at:]; {
		case rest[0] == '-' && strings.HasPrefix(rest, "---"):
			return at
		case rest[0] == '.' && isMarker(rest, "..."):
			closed = true
		case closed && !isTrivia(rest):
			return at
		}
	}
	return len(text)
}

// splitJSON separates JSON objects that follow each other, as jq prints them.
// Any other text comes back whole.
func splitJSON(text string) []string {
	if !strings.HasPrefix(strings.TrimLeft(text, whitespace), "{") {
		return []string{text}
	}
	var parts []string
	decoder, start := json.NewDecoder(strings.NewReader(text)), 0
	for decoder.Decode(new(json.RawMessage)) == nil {
		rest := strings.TrimLeft(text[decoder.InputOffset():], whitespace)
		if !strings.HasPrefix(rest, "{") {
			break
		}
		end := len(text) - len(rest)
		parts, start = append(parts, text[start:end]), end
	}
	return append(parts, text[start:])
}

const whitespace = " \t\r\n"

// nextLine returns the start of the line after the one that holds offset at.
func nextLine(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// lineStart returns the start of the line that holds offset at.
func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// blankAt reports whether white space or the end of text is at the offset.
func blankAt(text string, at int) bool {
	return at >= len(text) || text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t'
}

// isMarker reports whether text opens with the marker as a word of its own.
func isMarker(text, marker string) bool {
	return strings.HasPrefix(text, marker) && blankAt(text, len(marker))
}

// isTrivia reports whether text's first line is blank or a comment.
func isTrivia(text string) bool {
	at := skipBlanks(text, 0)
	return blankAt(text, at) || text[at] == '#'
}

// skipBlanks returns the first offset from at on that holds no space or tab.
func skipBlanks(text string, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\t') {
		at++
	}
	return at
}

// indentAt counts the spaces from the offset on.
func indentAt(text string, at int) int {
	const run = "        " // one comparison; a CRD's schema is mostly indentation
	end := at
	for end+len(run) <= len(text) && text[end:end+len(run)] == run {
		end += len(run)
	}
	for end < len(text) && text[end] == ' ' {
		end++
	}
	return end - at
}

package manifest

import "strings"

// This file finds where a piece of YAML ends without building its tree. Each
// function reports false for what it does not follow, and leaves that to the parser.

// maxScanDepth keeps whatever is scanned well within maxDepth: a column can
// open two levels, a bracket likewise.
const maxScanDepth = maxDepth / 5

// blockEnd returns the start of the next top-level key after the indented
// block at the offset. It gives up on anchors, aliases, tags and explicit keys.
func blockEnd(text string, at int) (int, bool) {
	owner := 0 // the column of the last key or dash, which deeper scalars belong to
	for at < len(text) {
		indent := indentAt(text, at)
		if isTrivia(text[at+indent:]) {
			at = nextLine(text, at)
			continue
		}
		if indent == 0 {
			return at, 'a' <= text[at] && text[at] <= 'z' || isMarker(text[at:], "...")
		}
		var ok bool
		if at, owner, ok = scanLine(text, at, at+indent, owner); !ok {
			return 0, false
		}
	}
	return at, true
}

// scanLine passes the dashes and keys of one line and the value after them,
// which may run over more lines. It returns the next line and its owner.
func scanLine(text string, line, at, owner int) (next, newOwner int, ok bool) {
	for !isTrivia(text[at:]) {
		end := at
		switch text[at] {
		case '&', '*', '!', '?', ':', '%', '@', '`', ',', ']', '}', '\t':
			return 0, 0, false
		case '|', '>':
			return skipDeeper(text, at, owner), owner, true
		case '[', '{':
			end, plain := flowEnd(text, at)
			return nextLine(text, end), owner, plain && isTrivia(text[end:])
		case '"', '\'':
			if end, ok = quotedEnd(text, at); !ok {
				return 0, 0, false
			}
			if end = skipBlanks(text, end); !isMarker(text[end:], ":") {
				return nextLine(text, end), owner, isTrivia(text[end:])
			}
		default:
			if !isMarker(text[at:], "-") {
				if end, ok = keyEnd(text, at); !ok {
					return skipDeeper(text, at, owner), owner, true
				}
			}
		}
		if owner = at - line; owner > maxScanDepth {
			return 0, 0, false
		}
		at = skipBlanks(text, end+1)
	}
	return nextLine(text, at), owner, true
}

// keyEnd returns the colon after the plain scalar at the offset, if it is a key.
func keyEnd(text string, at int) (int, bool) {
	for ; at < len(text) && text[at] != '\n'; at++ {
		if text[at] == ':' && blankAt(text, at+1) {
			return at, true
		}
		if text[at] == '#' && blankAt(text, at-1) {
			break
		}
	}
	return 0, false
}

// skipDeeper returns the first line after the offset with content at or left of the column.
func skipDeeper(text string, at, column int) int {
	for at = nextLine(text, at); at < len(text); at = nextLine(text, at) {
		if indent := indentAt(text, at); indent <= column && !blankAt(text, skipBlanks(text, at+indent)) {
			break
		}
	}
	return at
}

// quotedEnd returns the offset after the quoted scalar that opens at the offset.
func quotedEnd(text string, at int) (int, bool) {
	quote := text[at]
	for at++; at < len(text); at++ {
		switch c := text[at]; {
		case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(text[at:], "''"):
			at++
		case c == quote:
			return at + 1, true
		}
	}
	return len(text), false
}

// flowEnd returns the offset after the flow collection that opens at the offset.
// Only if that is plain (closed, shallow, and free of anchors, aliases and
// tags) is the offset certain.
func flowEnd(text string, at int) (end int, plain bool) {
	depth := 0
	for plain = true; at < len(text); {
		switch text[at] {
		case '[', '{':
			at, depth = at+1, depth+1
			plain = plain && depth <= maxScanDepth
		case ']', '}':
			if at, depth = at+1, depth-1; depth == 0 {
				return at, plain
			}
		case ' ', '\t', '\r', '\n', ',', ':':
			at++
		case '#':
			at = nextLine(text, at)
		case '"', '\'':
			at, _ = quotedEnd(text, at)
		case '&', '*', '!', '?':
			at, plain = at+1, false
		default:
			at = flowScalarEnd(text, at)
		}
	}
	return len(text), false
}

func flowScalarEnd(text string, at int) int {
	for at++; at < len(text); at++ {
		c := text[at]
		if strings.IndexByte(",[]{}?", c) >= 0 || c == ':' && blankAt(text, at+1) || c == '#' && blankAt(text, at-1) {
			break
		}
	}
	return at
}

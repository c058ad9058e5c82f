package mask

import (
	"encoding/json"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file finds credentials by how they are written, whether or not their values are known.

// credentials returns the spans that a text itself shows to be credentials.
func credentials(text string) []span {
	spans := urlPasswords(text)
	for a := range assignments(text) {
		if namesCredential(a.name) && !a.isProse(text) {
			spans = append(spans, a.value)
		}
	}
	for _, match := range flagOrHeader().FindAllStringSubmatchIndex(text, -1) {
		lead, value := text[match[2]:match[3]], span{match[4], match[5]}
		isFlag := strings.HasPrefix(lead, "--")
		if (isFlag && namesCredential(lead)) || (!isFlag && !isPlainWord(text[value.start:value.end])) {
			spans = append(spans, value)
		}
	}
	return spans
}

var flagOrHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(--[\w-]+|Bearer|Basic) +('[^'\n]+'|"[^"\n]+"|[^\s'"-][^\s'"]*)`)
})

// urlPasswords finds the password of scheme://user:password@host, and of user:password@tcp(host).
func urlPasswords(text string) []span {
	if !strings.Contains(text, "@") {
		return nil
	}
	var spans []span
	for _, match := range userInfo().FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{max(match[2], match[4]), max(match[3], match[5])})
	}
	return spans
}

var userInfo = sync.OnceValue(func() *regexp.Regexp {
	// A slash may be in a password, unless digits alone come before it: those are a port.
	return regexp.MustCompile(`://[^:/@\s]*:((?:\d*[^\s\d/]\S*|\d+))@|\w:([^\s:]+)@(?:tcp|unix)\(`)
})

// credentialsIn returns those of a value that is a file or a connection string.
func credentialsIn(text string) []string {
	var found []string
	for _, s := range credentials(text) {
		written := strings.Trim(text[s.start:s.end], quoting)
		decoded, _ := url.PathUnescape(written)
		found = append(found, written, decoded, unescaped(written))
	}
	return found
}

// fieldsIn returns the values, but for short ones, in a file of variables, JSON, YAML or PostgreSQL's passwords.
func fieldsIn(text string) []string {
	var fields []string
	for a := range assignments(text) {
		written := text[a.value.start:a.value.end]
		fields = append(fields, written, unescaped(written))
	}
	for line := range strings.Lines(text) {
		const pgpassFields = 5
		if parts := strings.SplitN(strings.TrimSpace(line), ":", pgpassFields); len(parts) == pgpassFields {
			fields = append(fields, parts[pgpassFields-1])
		}
		if _, rest, found := strings.Cut(line, ": "); found { // in YAML a value may have blanks, and no quotes
			fields = append(fields, strings.TrimSpace(rest))
		}
	}
	return slices.DeleteFunc(fields, func(field string) bool { return len(field) < shortest })
}

func unescaped(written string) string {
	var text string
	_ = json.Unmarshal([]byte(`"`+written+`"`), &text) // "" if it is no JSON
	return text
}

// An assignment is NAME=VALUE or NAME: VALUE, with or without quotes.
type assignment struct {
	name  string
	value span
	// plain is set for NAME: VALUE with no quotes, which may as well be a sentence.
	plain bool
}

// isProse tells "reading the token: connection refused" from "token: abc".
func (a assignment) isProse(text string) bool {
	restOfLine, _, _ := strings.Cut(text[a.value.end:min(len(text), a.value.end+longest)], "\n")
	return a.plain && isPlainWord(text[a.value.start:a.value.end]) && strings.TrimSpace(restOfLine) != ""
}

func isPlainWord(word string) bool {
	return strings.Trim(strings.ToLower(word[:1])+word[1:], "abcdefghijklmnopqrstuvwxyz.,:") == ""
}

func assignments(text string) iter.Seq[assignment] {
	return func(yield func(assignment) bool) {
		for at := range len(text) {
			if text[at] != '=' && text[at] != ':' {
				continue
			}
			name := nameBefore(text[:at])
			value, quoted := valueAfter(text, at+1)
			if name != "" && value.start < value.end && !yield(assignment{name, value, text[at] == ':' && !quoted}) {
				return
			}
		}
	}
}

func nameBefore(text string) string {
	text = strings.TrimRight(text[max(0, len(text)-longest):], quoting+" \t")
	start := len(text)
	for start > 0 && (isAlphanumeric(text[start-1]) || strings.IndexByte("_.-", text[start-1]) >= 0) {
		start--
	}
	return text[start:]
}

// valueAfter returns the value that starts at a position, after any blanks and without its quotes.
func valueAfter(text string, at int) (value span, quoted bool) {
	const longestValue = 4 << 10 // more is cut off a line that is shown
	rest := text[at:min(len(text), at+longestValue)]
	trimmed := strings.TrimLeft(rest, " \t")
	if text[at-1] == '=' && at > 1 && text[at-2] != ' ' && trimmed != rest { // NAME= is empty, and a word follows
		return span{}, false
	}
	start := at + len(rest) - len(trimmed)
	for _, quote := range []string{`"`, `'`, `\"`} {
		if inside, ok := strings.CutPrefix(trimmed, quote); ok {
			start += len(quote)
			return span{start, start + closing(inside, quote)}, true
		}
	}
	if end := strings.IndexAny(trimmed, " \t\r\n;&\""); end >= 0 {
		trimmed = trimmed[:end]
	}
	return span{start, start + len(trimmed)}, false
}

// closing returns where a quoted text ends: at its quote, or with its line.
func closing(inside, quote string) int {
	for i := 0; i < len(inside); i++ {
		if inside[i] == '\n' || strings.HasPrefix(inside[i:], quote) {
			return i
		} else if inside[i] == '\\' && quote == `"` {
			i++
		}
	}
	return len(inside)
}

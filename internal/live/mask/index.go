package mask

import (
	"slices"
	"strings"
)

const (
	// shortest is the length from which a value is hidden wherever it stands. A shorter one must be a whole word.
	shortest = 6
	// shortestWord is the length below which a value cannot be told from ordinary text.
	shortestWord = 3
	// longest is the size of the pieces into which a long value is cut. That bounds the work at each byte of a text.
	longest = 64
	// quoting has the characters that shells and formats add around and inside a value.
	quoting = `'"\`
)

// keywords are values that say nothing, and that logs are full of.
var keywords = []string{"true", "false", "yes", "off", "null", "none"}

// An index finds many values in a text, in one pass over it.
type index struct {
	pieces  map[string]bool
	lengths map[string][]int // of the pieces, by their first bytes
	words   map[string]bool  // the short values
}

func (x *index) add(value string) {
	if x.pieces == nil {
		x.pieces, x.lengths, x.words = map[string]bool{}, map[string][]int{}, map[string]bool{}
	}
	if len(value) < shortestWord || slices.Contains(keywords, strings.ToLower(value)) {
		return
	}
	for _, form := range forms(value) {
		if len(form) >= shortest {
			x.addPieces(form)
		}
	}
	if bare, _ := unquoted(value); len(bare) >= shortest {
		x.addPieces(bare)
	}
	if len(value) < shortest {
		x.words[value] = true
	}
}

func (x *index) addPieces(form string) {
	size := min(len(form), longest)
	for start := 0; start < len(form); start += size {
		from := min(start, len(form)-size) // the last piece overlaps the one before
		piece := form[from : from+size]
		x.pieces[piece] = true
		if first := piece[:shortest]; !slices.Contains(x.lengths[first], size) {
			x.lengths[first] = append(x.lengths[first], size)
		}
	}
}

func (x *index) find(text string) []span {
	spans := slices.Concat(x.findPieces(text), x.findWords(text))
	if len(x.pieces) == 0 || !strings.ContainsAny(text, quoting) {
		return spans
	}
	// A shell prints it's as 'it'\''s', or as 'it'"'"'s'.
	bare, origins := unquoted(text)
	for _, s := range x.findPieces(bare) {
		spans = append(spans, span{origins[s.start], origins[s.end-1] + 1})
	}
	return spans
}

func (x *index) findPieces(text string) []span {
	var spans []span
	for at := 0; at+shortest <= len(text) && len(x.pieces) > 0; at++ {
		for _, size := range x.lengths[text[at:at+shortest]] {
			if at+size <= len(text) && x.pieces[text[at:at+size]] {
				spans = append(spans, span{at, at + size})
			}
		}
	}
	return spans
}

func (x *index) findWords(text string) []span {
	var spans []span
	for at := 0; at < len(text) && len(x.words) > 0; at++ {
		if joins(text, at) {
			continue
		}
		for end := at + shortestWord; end < at+shortest && end <= len(text); end++ {
			if !joins(text, end) && x.words[text[at:end]] {
				spans = append(spans, span{at, end})
			}
		}
	}
	return spans
}

// joins reports whether a position lies inside a word.
func joins(text string, at int) bool {
	return at > 0 && at < len(text) && isAlphanumeric(text[at-1]) && isAlphanumeric(text[at])
}

func isAlphanumeric(c byte) bool {
	return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9')
}

// unquoted returns a text without its quoting, and where each byte of that stood.
func unquoted(text string) (bare string, origins []int) {
	kept := make([]byte, 0, len(text))
	for i := range len(text) {
		if strings.IndexByte(quoting, text[i]) < 0 {
			kept, origins = append(kept, text[i]), append(origins, i)
		}
	}
	return string(kept), origins
}

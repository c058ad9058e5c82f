// Package mask keeps the values of Secrets out of what hookorder prints.
package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// shortest is the length from which a value is masked. A shorter one, such as "true", would garble every line.
	shortest = 6
	// base64Line is where the base64 command wraps its output.
	base64Line = 76
	hidden     = "***"
)

// A Mask hides the values that it was given. The zero Mask hides none, and a Mask may be used concurrently.
type Mask struct {
	mutex   sync.Mutex
	pending []string // values whose forms are worked out only once there is something to print
	forms   map[string]bool
}

// Add takes more values.
func (m *Mask) Add(values ...string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.pending = append(m.pending, values...)
}

// Hide replaces each value in a text, in any of its forms. Call it before cutting the text.
func (m *Mask) Hide(text string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.learn()
	covered := make([]bool, len(text)) // values may overlap, so none is replaced before all are found
	for form := range m.forms {
		for at, end := 0, 0; ; at++ {
			i := strings.Index(text[at:], form)
			if i < 0 {
				break
			}
			for at, end = at+i, max(end, at+i); end < at+len(form); end++ {
				covered[end] = true
			}
		}
	}
	var out strings.Builder
	for i := range len(text) {
		if !covered[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			out.WriteString(hidden)
		}
	}
	return out.String()
}

func (m *Mask) learn() {
	if m.forms == nil {
		m.forms = map[string]bool{}
	}
	for _, value := range m.pending {
		for _, part := range parts(value) {
			if len(part) < shortest {
				continue
			}
			for _, form := range forms(part) {
				if len(form) >= shortest {
					m.forms[form] = true
				}
			}
		}
	}
	m.pending = nil
}

// passwords finds the one in a URL, and in a connection string or a JSON file.
var passwords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`://[^:/@\s]*:(\S+)@|(?i:password|pwd)"?\s*[=:]\s*"?([^\s;&"]+)`)
})

// parts returns a value, and the pieces of it that a program may print alone.
func parts(value string) []string {
	all := []string{value}
	for line := range strings.Lines(value) {
		all = append(all, strings.TrimSpace(line))
	}
	for _, match := range passwords().FindAllStringSubmatch(value, -1) {
		decoded, _ := url.PathUnescape(match[1] + match[2])
		all = append(all, match[1]+match[2], decoded)
	}
	return all
}

func forms(value string) []string {
	inJSON, _ := json.Marshal(value)
	quoted := strconv.Quote(value) // as JSON that leaves <, > and & alone
	all := []string{
		value, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], strings.ReplaceAll(quoted[1:len(quoted)-1], "/", `\/`),
		url.QueryEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), url.PathEscape(value), url.UserPassword("", value).String()[1:],
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(value))
		for line := range slices.Chunk([]byte(whole), base64Line) {
			all = append(all, string(line))
		}
		// Inside a longer text, such as user:password, the value starts at any of three offsets.
		// The characters that it does not share with its neighbours are the same in each.
		const bitsInByte, bitsInCharacter = 8, 6
		for offset := range 3 {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			all = append(all, text[(offset*bitsInByte+bitsInCharacter-1)/bitsInCharacter:(offset+len(value))*bitsInByte/bitsInCharacter])
		}
	}
	return all
}

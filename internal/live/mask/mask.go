// Package mask keeps the values of Secrets, and other credentials, out of what hookorder prints.
package mask

import (
	"slices"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/internal/release/graph"
)

const hidden = "***"

// A Mask hides the values that it was given. The zero Mask knows none, and a Mask may be used concurrently.
type Mask struct {
	mutex sync.Mutex
	// The forms of a value are worked out only once there is something to print.
	pending []value
	unread  []*graph.Node // whose settings matter only to a log
	learnt  map[value]bool
	// everywhere is hidden in any text. inLogs is hidden only in what a container
	// wrote, since it may as well be the name of an object in a command of ours.
	everywhere, inLogs index
}

// A value is one that may hold something to hide.
type value struct {
	name, text string
	secret     bool // it is a Secret's, and not a variable's or a ConfigMap's
}

// Add takes values of Secrets.
func (m *Mask) Add(secrets ...string) {
	for _, text := range secrets {
		m.add(value{text: text, secret: true})
	}
}

// AddSetting takes a variable or an entry of a ConfigMap, which may be or hold a credential.
func (m *Mask) AddSetting(name, text string) { m.add(value{name: name, text: text}) }

func (m *Mask) add(v value) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.pending = append(m.pending, v)
}

// Hide is for a message of ours or of Helm's. It replaces each Secret's value
// that is not short, in any of its forms, and the password of any URL.
func (m *Mask) Hide(text string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.learn()
	return replace(text, slices.Concat(m.everywhere.find(text), urlPasswords(text)))
}

// HideLog is for what another program wrote. It also replaces a short value where that is a whole
// word, and whatever the text itself calls a credential. Call it before cutting the text.
func (m *Mask) HideLog(text string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, n := range m.unread {
		m.pending = append(m.pending, settingsOf(n)...)
	}
	m.unread = nil
	m.learn()
	return replace(text, slices.Concat(m.everywhere.find(text), m.inLogs.find(text), credentials(text)))
}

// URLs replaces the password of any URL in a text.
func URLs(text string) string { return replace(text, urlPasswords(text)) }

func (m *Mask) learn() {
	if m.learnt == nil {
		m.learnt = map[value]bool{}
	}
	for _, v := range m.pending {
		if !m.learnt[v] {
			m.learnt[v] = true
			m.learnValue(v)
		}
	}
	m.pending = nil
}

func (m *Mask) learnValue(v value) {
	known := &m.inLogs
	if v.secret {
		known = &m.everywhere
	}
	parts := credentialsIn(v.text)
	if v.secret || namesCredential(v.name) {
		parts = append(parts, v.text)
		for line := range strings.Lines(v.text) {
			parts = append(parts, strings.TrimSpace(line))
		}
	}
	for _, part := range parts {
		if len(part) < shortest {
			m.inLogs.add(part)
		} else {
			known.add(part)
		}
	}
	if v.secret { // a file may hold a credential under any name
		for _, field := range fieldsIn(v.text) {
			m.inLogs.add(field)
		}
	}
}

// A span is the bytes of a text from start up to end.
type span struct{ start, end int }

// replace hides the spans, which may overlap.
func replace(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for i, s := range spans {
		if i == 0 || s.start > done {
			out.WriteString(text[done:s.start])
			out.WriteString(hidden)
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

package standin

import (
	"bytes"
	"io"
	"sync"
)

// A tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 32 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-size):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}

// A muted writer drops what is written while a condition holds.
type muted struct {
	to    io.Writer
	while func() bool
}

func (m muted) Write(p []byte) (int, error) {
	if m.while() {
		return len(p), nil
	}
	return m.to.Write(p)
}

// A gate holds back what is written to it until it is opened.
type gate struct {
	to     io.Writer
	mutex  sync.Mutex
	held   bytes.Buffer
	isOpen bool
}

func (g *gate) Write(p []byte) (int, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.isOpen {
		return g.to.Write(p)
	}
	return g.held.Write(p)
}

func (g *gate) open() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.isOpen = true
	_, _ = g.held.WriteTo(g.to)
}

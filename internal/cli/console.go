package cli

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/internal/report"
)

// A console keeps a line of progress at the foot of a terminal, below all that is written through it.
type console struct {
	stderr *os.File
	mutex  sync.Mutex
	// shown is set while the line of progress is there, and midLine while another line is unfinished.
	shown, midLine bool
	transcript     report.Transcript
}

func (a *app) console() standin.Console {
	c := &console{stderr: a.stderr}
	out := standin.Console{Stdout: a.stdout, Stderr: through{c, a.stderr}}
	showsProgress := isTerminal(a.stderr) && os.Getenv("TERM") != "dumb"
	if showsProgress && isTerminal(a.stdout) {
		out.Stdout = through{c, a.stdout}
	}
	out.Tell = func(e event.Event) {
		if progress, is := e.(event.Progress); is && showsProgress {
			c.progress(report.Progress(progress))
		}
		for _, lines := range c.messages(e) {
			_, _ = io.WriteString(out.Stderr, message(lines))
		}
	}
	return out
}

func (c *console) messages(e event.Event) []report.Message {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.transcript.Messages(e)
}

// message returns lines as one message for stderr.
func message(lines []string) string {
	var text strings.Builder
	for i, line := range lines {
		text.WriteString(map[bool]string{true: "hookorder: ", false: "  "}[i == 0] + report.Plain(line) + "\n")
	}
	return text.String()
}

func (c *console) progress(line string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.clear(); line == "" || c.midLine {
		return
	}
	line = "hookorder: " + report.Plain(line)
	if width, _, err := term.GetSize(int(c.stderr.Fd())); err == nil && width > 1 && len(line) >= width { // a wrapped line could not be erased
		line = strings.ToValidUTF8(line[:width-1], "")
	}
	_, _ = io.WriteString(c.stderr, line)
	c.shown = true
}

func (c *console) clear() {
	if c.shown {
		_, _ = io.WriteString(c.stderr, "\r\x1b[K")
	}
	c.shown = false
}

type through struct {
	*console
	to io.Writer
}

func (t through) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.clear()
	t.transcript.Lines += bytes.Count(p, []byte("\n"))
	t.midLine = len(p) > 0 && p[len(p)-1] != '\n'
	return t.to.Write(p)
}

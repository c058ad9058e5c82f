package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/postrender"
)

// stdinName is the file name that stands for standard input.
const stdinName = "-"

var errNoInput = errors.New("no input: pipe `helm template` into this command")

// process hands a file to run, and names the file in any error.
func (a *app) process(name string, run func(io.Reader) (*postrender.Result, error)) (*postrender.Result, error) {
	if name == stdinName {
		if isTerminal(a.stdin) {
			return nil, errNoInput
		}
		return run(a.input)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	result, err := run(file)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return result, err
}

func (a *app) inputIsBlank() bool {
	start, err := a.input.Peek(a.input.Size())
	return errors.Is(err, io.EOF) && len(bytes.TrimSpace(start)) == 0
}

func newRelease(file string, result *postrender.Result) report.Release {
	if file == stdinName {
		file = ""
	}
	return report.Release{File: file, Result: result}
}

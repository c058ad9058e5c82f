package relay

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACallGetsTheHandlersAnswer(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat("x", 120)) // too long for a socket's address
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(folder, "s")
	stop, err := Serve(socket, func(r Request) ([]byte, error) {
		if len(r.Args) == 0 {
			return nil, errors.New("refused")
		}
		return bytes.ToUpper(r.Input), nil
	})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := Call(socket, []string{"install"}, strings.NewReader("a: b"), &out); err != nil || out.String() != "A: B" {
		t.Errorf("got %q, %v", &out, err)
	}
	if err := Call(socket, nil, strings.NewReader(""), &out); err == nil || err.Error() != "refused" {
		t.Errorf("got %v", err)
	}
	if stop(); Call(socket, []string{"install"}, strings.NewReader(""), &out) == nil {
		t.Error("a call succeeds after the end")
	}
}

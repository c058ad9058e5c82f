// Package relay lets the process that runs Helm be Helm's post-renderer too.
// Helm starts this program again, and that passes the manifests to and fro over
// a socket. So they never touch a disk, and one process knows all that was done.
// Helm's credential plugin is relayed in the same way.
package relay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// Variable names the socket to a process that Helm starts as its post-renderer.
const Variable = "HOOKORDER_RELAY"

// A Request is one call.
type Request struct {
	Args  []string // for a post-renderer, those of the Helm that calls, if they can be read
	Input []byte
}

type reply struct {
	Output []byte
	Error  string
}

// A Handler answers a call.
type Handler func(Request) ([]byte, error)

// Serve answers calls on a socket until stop is called, which waits for those under way.
func Serve(socket string, handle Handler) (stop func(), err error) {
	var listener *net.UnixListener
	err = within(socket, func(address *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // its name is relative to a folder that we have left
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Go(func() { answer(conn, handle) })
		}
	})
	return func() { _ = listener.Close(); calls.Wait() }, nil
}

func answer(conn net.Conn, handle Handler) {
	defer conn.Close()
	var request Request
	var r reply
	err := json.NewDecoder(conn).Decode(&request)
	if err == nil {
		r.Output, err = handle(request)
	}
	if err != nil {
		r.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(r) // if the caller has gone, Helm fails by itself
}

// Call is the process that Helm starts.
func Call(socket string, args []string, stdin io.Reader, stdout io.Writer) error {
	input, err := io.ReadAll(stdin)
	if err != nil {
		return err
	}
	var conn net.Conn
	var r reply
	err = within(socket, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix("unix", nil, address)
		return err
	})
	if err == nil {
		defer conn.Close()
		err = errors.Join(json.NewEncoder(conn).Encode(Request{args, input}), json.NewDecoder(conn).Decode(&r))
	}
	if err != nil {
		return fmt.Errorf("`hookorder helm` has ended: %w", err)
	} else if r.Error != "" {
		return errors.New(r.Error)
	}
	_, err = stdout.Write(r.Output)
	return err
}

// within gives use the socket's address. One of more than about a hundred bytes
// is refused, so a long one is used from inside its folder.
func within(socket string, use func(*net.UnixAddr) error) error {
	const longest = 100
	if len(socket) <= longest {
		return use(&net.UnixAddr{Net: "unix", Name: socket})
	}
	if folder, err := os.Open(filepath.Dir(socket)); err == nil && runtime.GOOS == "linux" { // which other goroutines do not notice
		defer folder.Close()
		return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(socket))})
	}
	before, err := os.Getwd()
	if err == nil {
		err = os.Chdir(filepath.Dir(socket))
	}
	if err != nil {
		return err
	}
	return errors.Join(use(&net.UnixAddr{Net: "unix", Name: filepath.Base(socket)}), os.Chdir(before))
}

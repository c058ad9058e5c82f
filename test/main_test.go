// Package test drives the built binary from outside: on its own, under Helm 3's
// SDK, and under the real Helm, helmfile and kubectl against a real API server.
//
// `make test` installs those programs and names them in HOOKORDER_TOOLS and
// HOOKORDER_PROGRAMS. Tests that lack them are skipped, or fail if
// HOOKORDER_REQUIRE_CLUSTER is set.
package test

import (
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hookorder/hookorder/test/cluster"
)

var (
	root    string // of the repository
	scratch string // lasts as long as the tests
	binary  string
	running *cluster.Cluster
)

func TestMain(m *testing.M) {
	var err error
	if root, err = filepath.Abs(".."); err != nil {
		log.Fatal(err)
	}
	if scratch, err = os.MkdirTemp("", "hookorder-test-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	// A process that a test has started takes the binary of the first.
	if binary = os.Getenv("HOOKORDER_BUILT"); binary == "" {
		binary = filepath.Join(scratch, "bin", "hookorder")
		build()
	}
	letChildrenBeInterrupted()
	m.Run()
	if running != nil {
		running.Stop()
	}
}

func build() {
	_ = os.Setenv("HOOKORDER_BUILT", binary)
	if out, err := exec.Command("go", "build", "-o", binary, root).CombinedOutput(); err != nil {
		log.Panicf("building hookorder: %v\n%s", err, out)
	}
}

// letChildrenBeInterrupted undoes, for the programs that the tests start, what nohup or a
// shell's & did to the tests: a child inherits an ignored signal, but not a caught one.
func letChildrenBeInterrupted() {
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

// programs returns the installed programs whose names, such as helm-4.2.0, start with the prefix.
func programs(t testing.TB, prefix string) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short runs no other program")
	}
	var names []string
	for name := range strings.FieldsSeq(os.Getenv("HOOKORDER_PROGRAMS")) {
		if _, err := os.Stat(binDir(name)); err == nil && strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		cannotRun(t, prefix+"* is not installed: run `make test` with micromamba, mamba or conda on PATH")
	}
	return names
}

func cannotRun(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("HOOKORDER_REQUIRE_CLUSTER") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// isSlowTier is set by `make test-slow` and `make test-matrix`.
var isSlowTier = os.Getenv("HOOKORDER_SLOW") != ""

// slow skips a test outside that tier. `make test-slow` finds such tests by their names.
func slow(t *testing.T) {
	t.Helper()
	if !strings.HasPrefix(t.Name(), "TestSlow") {
		t.Fatal("its name must start with TestSlow")
	}
	if !isSlowTier {
		t.Skip("`make test-slow` runs this")
	}
}

func binDir(program string) string {
	return filepath.Join(os.Getenv("HOOKORDER_TOOLS"), program, "bin")
}

var startCluster struct {
	sync.Once
	err error
}

// theCluster returns the cluster that all tests share, each in a namespace of its own.
func theCluster(t testing.TB) *cluster.Cluster {
	t.Helper()
	bin := binDir(programs(t, "cluster-")[0])
	startCluster.Do(func() {
		if onNode {
			running, startCluster.err = cluster.StartNode(bin, filepath.Dir(binDir(programs(t, "node-")[0])), scratch, thrift(t))
		} else {
			running, startCluster.err = cluster.Start(bin, scratch, thrift(t))
		}
	})
	must(t, startCluster.err)
	return running
}

// thrift returns the variables that save CPU. A benchmark times programs as people run them.
func thrift(t testing.TB) []string {
	if _, timed := t.(*testing.B); timed {
		return nil
	}
	return cluster.Thrifty
}

// corpus returns the path of third-party manifests, which are not part of the repository.
func corpus(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("HOOKORDER_CORPUS")
	if dir == "" {
		t.Skip("HOOKORDER_CORPUS is not set")
	}
	return filepath.Join(dir, name)
}

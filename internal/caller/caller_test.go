package caller

import (
	"os"
	"slices"
	"testing"
)

func TestFindLooksAtFourAncestors(t *testing.T) {
	for helm := 1; helm <= 5; helm++ {
		c := find(1, func(pid int) (process, error) {
			if pid == helm {
				return process{pid + 1, []string{"helm", "--post-renderer=x"}}, nil
			}
			return process{pid + 1, []string{"sh", "-c", "helm --post-renderer x"}}, nil
		})
		if (c.Helm != nil) != (helm <= 4) || c.Unknown {
			t.Errorf("Helm as ancestor %d: got %+v", helm, c)
		}
	}
	if c := find(0, readProcess); !c.Unknown {
		t.Errorf("no parent: got %+v", c)
	}
}

func TestReadProcess(t *testing.T) {
	if p, err := readProcess(os.Getpid()); err != nil || p.parent != os.Getppid() || !slices.Equal(p.args, os.Args) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestParseProcArgs(t *testing.T) {
	got := parseProcArgs([]byte("\x03\x00\x00\x00/bin/helm\x00\x00\x00helm\x00\x00a b\x00HOME=/\x00"))
	if !slices.Equal(got, []string{"helm", "", "a b"}) {
		t.Errorf("got %q", got)
	}
}

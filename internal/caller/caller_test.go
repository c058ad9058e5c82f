package caller

import (
	"os"
	"slices"
	"testing"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/repair/target"
)

func TestHelmIsFoundAtAnyDepth(t *testing.T) {
	for _, helm := range []int{1, 5, 40} {
		c := find(1, func(pid int) (process, error) {
			if pid == helm {
				return process{name: "helm", args: []string{"helm", "--post-renderer=x"}}, nil
			}
			return process{parent: pid + 1, name: "sh", args: []string{"sh", "-c", "helm --post-renderer x"}}, nil
		})
		if c.Helm == nil || c.Unknown {
			t.Errorf("Helm as ancestor %d: got %+v", helm, c)
		}
	}
	if c := find(0, readProcess); !c.Unknown {
		t.Errorf("no parent: got %+v", c)
	}
}

func TestTargetUnderHosts(t *testing.T) {
	for program, want := range map[string]engine.Options{
		"/plugins/terraform-provider-helm_v3.1.2": {},
		"tofu":                              {},
		"pulumi-resource-kubernetes":        {},
		"/usr/local/bin/argocd-repo-server": {Target: target.Order.Name},
		"make":                              {Fallback: target.Annotate.Name},
	} {
		var got engine.Options
		find(1, func(pid int) (process, error) {
			if pid == 6 {
				return process{args: []string{program}}, nil
			}
			return process{parent: pid + 1, name: "sh", args: []string{"sh", "-c", "terraform"}}, nil
		}).Complete(&got)
		if got.Target != want.Target || got.Fallback != want.Fallback {
			t.Errorf("under %s: got %+v", program, got)
		}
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

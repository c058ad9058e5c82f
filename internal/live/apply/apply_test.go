package apply

import (
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/test/fixture"
)

func TestKubectlsArgumentsAreSorted(t *testing.T) {
	k, err := NewKubectl(strings.Fields("-n demo --server-side --context=a -sx --dry-run=server"), nil, nil)
	if err != nil || !k.dryRun || !slices.Equal(k.globalFlags, strings.Fields("-n demo --context=a -sx")) || !slices.Equal(k.applyFlags, strings.Fields("--server-side --dry-run=server")) {
		t.Errorf("got %+v, %v", k, err)
	}
	for _, flag := range []string{"--prune", "-fa.yaml", "--selector=a=b"} {
		if _, err := NewKubectl([]string{flag}, nil, nil); err == nil {
			t.Errorf("%s is accepted", flag)
		}
	}
}

func TestBadInputIsRefusedWhole(t *testing.T) {
	for objects, want := range map[string]string{
		"Secret/s\nJob/j [hook: pre-install]": "is a pre-install hook", "Pod/p [hook: test]": "no objects", "Secret/s [hookorder/stage: soon]": "soon",
	} {
		stream, _ := manifest.Read(strings.NewReader(fixture.Expand(objects)))
		if _, err := NewRollout(stream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", objects, err)
		}
	}
}

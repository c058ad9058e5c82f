package script

import (
	"strings"
	"testing"
)

func TestWhatACallLacksWithNoRights(t *testing.T) {
	for line, want := range map[string]string{
		"get pods": "list", "get pod/a": "get", "delete jobs -l a=b": "delete list", "rollout restart deploy/a": "get patch", "apply -f x": "", "get pods --as other": "",
	} {
		got := ""
		if call, ok := parse(strings.Fields(line)); ok {
			got = strings.Join(call.Lacks(func(int) bool { return false }), " ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

package copies

import (
	"slices"
	"testing"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

func TestOnlyARenamedCopyDeletesWhatHasItsName(t *testing.T) {
	for fate, deletesFirst := range map[Fate]bool{Lasting: false, Temporary: false, Renamed: true} {
		hook := hooks.Hook{Events: []hooks.Event{hooks.PreInstall}, Policies: fate.Policies()}
		if hook.Deletes(hooks.BeforeCreation) != deletesFirst || hook.Deletes(hooks.Failed) || hook.Deletes(hooks.Succeeded) == (fate == Lasting) {
			t.Errorf("%s: %v", fate, hook.Policies)
		}
	}
}

func TestMarksDifferByReleaseAndNamespace(t *testing.T) {
	n := &graph.Node{Object: &manifest.Object{Kind: "Secret", Name: "s"}}
	marks := []string{Owner{"a", "x"}.Mark(n), Owner{"b", "x"}.Mark(n), Owner{"a", "y"}.Mark(n), Owner{"a", "x"}.Mark(n)}
	if slices.Sort(marks); len(slices.Compact(marks)) != 3 {
		t.Errorf("got %q", marks)
	}
}

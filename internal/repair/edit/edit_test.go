package edit_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
	"github.com/hookorder/hookorder/test/fixture"
)

func TestEachPassSeesTheEditsBeforeIt(t *testing.T) {
	stream, err := manifest.Read(strings.NewReader(fixture.Expand("Pod/p spec: {}\nServiceAccount/a")))
	if err != nil {
		t.Fatal(err)
	}
	pod, account := stream.Objects[0], stream.Objects[1]
	var seen []string
	pass := func(err error, ops ...edit.Op) edit.Pass {
		return func(t *timeline.Helm, script *edit.Script) error {
			seen = append(seen, fmt.Sprint(t.Steps(timeline.Install), len(t.Needs("test", nil))))
			script.Do(edit.Change{Action: edit.Fix, Object: pod}, ops...)
			return err
		}
	}
	release, refusal := edit.NewRelease(stream, graph.Options{}), errors.New("refused")
	err = release.Run(
		pass(nil, edit.AsHook(pod, hooks.Hook{Events: []hooks.Event{hooks.Test}})...),
		pass(nil, edit.Set{Object: pod, Field: manifest.Path{"spec", "serviceAccountName"}, Value: manifest.Text("a")}),
		pass(nil, edit.Arrange{Objects: []*manifest.Object{pod}}),
		pass(refusal, edit.Add{Object: account}),
	)
	want := "[Pod/p ServiceAccount/a] 0, [ServiceAccount/a] 0, [ServiceAccount/a] 1, [] 0"
	if got := strings.Join(seen, ", "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !errors.Is(err, refusal) || len(stream.Objects) != 1 || len(release.Changes) != 3 {
		t.Errorf("the pass that failed left %v and %v: %v", stream.Objects, release.Changes, err)
	}
}

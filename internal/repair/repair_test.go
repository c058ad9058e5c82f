package repair

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// A deployer must be a hook before it gets its account, and have that before the target orders the hooks.
func TestEachPassSeesTheWorkOfThoseBefore(t *testing.T) {
	stream, err := manifest.Read(strings.NewReader("{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	release, err := Run(stream, Options{
		Options: target.Options{Installer: installer.Helm4}, Graph: graph.Options{Namespace: "demo"}, Target: target.Helm4,
		Deployers: []string{"j"}, Fixes: fix.Requests{{Fix: fix.DefaultAccount}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if hooks := release.Timeline().HooksAt("pre-install"); len(hooks) != 2 || !hooks[0].Is(graph.ServiceAccount) || hooks[1].Pods[0].Account.To.Key != hooks[0].Key {
		t.Errorf("the hooks are %v", hooks)
	}
}

func TestAReleaseThatIsTooLargeToEditIsRefused(t *testing.T) {
	stream, err := manifest.Read(strings.NewReader("{apiVersion: v1, kind: Secret, metadata: {name: s}}"))
	if err != nil {
		t.Fatal(err)
	}
	stream.Objects = slices.Repeat(stream.Objects, mostEdited+1)
	for _, chosen := range target.All() {
		_, err := Run(stream, Options{Target: chosen})
		if refused := errors.As(err, new(*manifest.Error)); refused != (chosen.Name != "order") {
			t.Errorf("%s: got %v", chosen.Name, err)
		}
	}
}

package timeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/test/fixture"
)

func read(t *testing.T, lines string) *timeline.Helm {
	t.Helper()
	stream, err := manifest.Read(strings.NewReader(fixture.Expand(lines)))
	if err != nil {
		t.Fatal(err)
	}
	return timeline.NewHelm(stream.Objects, graph.Options{Namespace: "demo"})
}

// tell writes each phase with its steps, and a "!" for each late need.
func tell(installed timeline.Timeline) string {
	var parts []string
	for _, phase := range installed.Phases() {
		if steps := installed.Steps(phase); len(steps) > 0 {
			parts = append(parts, fmt.Sprint(phase, steps))
		}
		for _, need := range installed.Needs(phase, nil) {
			if need.Late {
				parts = append(parts, "!"+need.Node.String())
			}
		}
	}
	return strings.Join(parts, " ")
}

func TestInstallers(t *testing.T) {
	chart := read(t, `
		Thing/t [hookorder/stage: "101"]
		Deployment/d pod: {serviceAccountName: a}
		ServiceAccount/a [hookorder/stage: "1"]
		Job/j [hook: "pre-install,pre-upgrade"] pod: {serviceAccountName: a}
		Secret/z [hook: pre-install, weight: -1]`)
	stages, err := timeline.NewStages(chart)
	if err != nil {
		t.Fatal(err)
	}
	const before, after = "pre-install[Secret/z Job/j] !ServiceAccount/a ", " pre-upgrade[Job/j]"
	for want, installed := range map[string]timeline.Timeline{
		before + "install[Thing/t Deployment/d ServiceAccount/a]" + after:                       chart,
		before + "install[ServiceAccount/a Deployment/d Thing/t]" + after:                       timeline.Helm4{Helm: chart},
		before + "stage 1[ServiceAccount/a] stage 100[Deployment/d] stage 101[Thing/t]" + after: stages,
	} {
		if got := tell(installed); got != want {
			t.Errorf("%T:\n got %s\nwant %s", installed, got, want)
		}
	}
}

func TestWhatComesWithAnAccountIsANeedOfItsFirstPod(t *testing.T) {
	chart := read(t, `
		ServiceAccount/a
		RoleBinding/b binds Role/r to a
		Role/r
		Job/first [hook: pre-install] pod: {serviceAccountName: a}
		Job/second [hook: pre-install] pod: {serviceAccountName: a}`)
	var got []string
	for _, need := range chart.Needs("pre-install", nil) {
		got = append(got, need.Pod.Name+":"+need.Node.Name)
	}
	if want := "first:a first:b first:r second:a"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

package hooks

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/releaseutil"
)

func TestInstallOrderIsHelms(t *testing.T) {
	if diff := cmp.Diff([]string(releaseutil.InstallOrder), installOrder); diff != "" {
		t.Error(diff)
	}
}

func TestParseAgreesWithHelm(t *testing.T) {
	for _, c := range [][3]string{
		{"pre-install", "5", "hook-succeeded"},
		{" Pre-Install , post-upgrade", "-5", "Hook-Failed, before-hook-creation"},
		{"test-success", "+1", "unknown"},
		{"post-delete", "1.5", ""},
		{"test", " 1", "hook-succeeded,"},
		{"test", "99999999999999999999", "hook-failed"},
		{"pre-install,crd-install", "0", ""},
		{"pre-install,", "0", ""},
		{"", "0", ""},
	} {
		annotations := map[string]string{EventAnnotation: c[0], WeightAnnotation: c[1], PolicyAnnotation: c[2]}
		got := Parse(func(key string) (string, bool) { return annotations[key], true })
		manifest := fmt.Sprintf("kind: Job\nmetadata:\n  annotations: {%s: %q, %s: %q, %s: %q}", EventAnnotation, c[0], WeightAnnotation, c[1], PolicyAnnotation, c[2])
		want, _, err := releaseutil.SortManifests(map[string]string{"a.yaml": manifest}, nil, releaseutil.InstallOrder)
		switch {
		case err != nil:
			t.Fatal(err)
		case got.Dropped() != (len(want) == 0):
			t.Errorf("%q: dropped is %v, and Helm has %d hooks", c, got.Dropped(), len(want))
		case len(want) > 0 && fmt.Sprint(got.Events, got.Weight, got.Policies) != fmt.Sprint(want[0].Events, want[0].Weight, want[0].DeletePolicies):
			t.Errorf("%q: got %v, Helm has %+v", c, got, want[0])
		}
	}
}

func TestTurnsGoByWeightThenNameThenKind(t *testing.T) {
	want := []Turn{{-1, "z", "Job"}, {0, "a", "Job"}, {0, "b", "ServiceAccount"}, {0, "b", "Role"}, {0, "b", "Alpha"}, {0, "b", "Beta"}}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, Turn.Compare); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

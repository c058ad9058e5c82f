package postrender

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/test/generate"
)

func forEachRelease(t *testing.T, property func(*testing.T, generate.Release)) {
	t.Parallel()
	for seed := range map[bool]uint64{false: 300, true: 40}[testing.Short()] {
		release := generate.New(seed, 3)
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { property(t, release) }) {
			t.Fatal(release.YAML())
		}
	}
}

// reread turns output back into a release, by Helm's decoder. Copies in a List take the List's turn.
func reread(t *testing.T, in generate.Release, out string) generate.Release {
	t.Helper()
	var release generate.Release
	for _, doc := range strings.Split(out, "---\n")[1:] {
		var document struct {
			metav1.PartialObjectMetadata
			Items []metav1.PartialObjectMetadata
		}
		if err := yaml.Unmarshal([]byte(doc), &document); err != nil {
			t.Fatal(err)
		}
		hook := hooks.Parse(func(key string) (string, bool) { value, ok := document.Annotations[key]; return value, ok })
		for _, item := range append(document.Items, document.PartialObjectMetadata) {
			o := generate.Object{Kind: item.Kind, Name: item.Name, Weight: hook.Weight, Policy: hooks.Join(hook.Policies...)}
			for _, event := range hook.Events {
				o.Events = append(o.Events, string(event))
			}
			if i := slices.IndexFunc(in, func(original generate.Object) bool { return original.ID() == o.ID() }); i >= 0 {
				o.Needs = in[i].Needs
				release = append(release, o)
			}
		}
	}
	return release
}

// render checks the second pass.
func TestUntouchedDocumentsKeepTheirBytes(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		for _, target := range targets {
			result := render(t, demo(target), release.YAML())
			for _, o := range release {
				edited := slices.ContainsFunc(result.Changes, func(c Change) bool {
					return c.Object.String() == o.ID() && c.Action != "move" && c.Action != "copy"
				})
				if !edited && !strings.Contains(result.Manifests(), o.Document()) {
					t.Errorf("%s changes %s", target, o.ID())
				}
			}
		}
	})
}

func TestEveryDependencyPrecedesItsUser(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		for _, target := range []Target{TargetOrder, TargetAnnotate, TargetMarketplace} {
			seen := map[string]bool{}
			written := reread(t, release, render(t, demo(target), release.YAML()).Manifests())
			for _, o := range written {
				seen[o.ID()] = true
				for _, need := range o.Needs {
					isLater := !seen[need] && slices.ContainsFunc(written, func(w generate.Object) bool { return w.ID() == need })
					// The Deployment cannot have what the chart creates only at post-install.
					if isLater && (target != TargetMarketplace || o.Kind == "Job") {
						t.Errorf("%s puts %s before %s", target, o.ID(), need)
					}
				}
			}
		}
	})
}

func TestLateDependencyAgreesWithAModelOfHelm(t *testing.T) {
	needed := regexp.MustCompile(`(?:as|needs) (\S+)`)
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		var got []string
		for _, f := range judge(t, demo(""), release.YAML()).Findings {
			if f.Rule == "late-dependency" {
				got = append(got, f.Object.String()+" "+needed.FindStringSubmatch(f.Message)[1])
			}
		}
		equal(t, "missing", slices.Compact(slices.Sorted(slices.Values(got))), release.Missing())
	})
}

func TestHelm4LeavesNothingMissing(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		before := found(judge(t, demo(""), release.YAML()))
		for _, options := range []Options{demo(TargetHelm4), {Target: TargetHelm4}, {Target: TargetHelm4, ClientSide: true}} {
			result := render(t, options, release.YAML())
			equal(t, "missing", reread(t, release, result.Manifests()).Missing(), nil)
			for _, finding := range found(result) {
				// A Deployment whose Secret never came at all may now get it at post-install, or for a moment.
				if strings.HasPrefix(finding, "late-dependency") || !slices.Contains(before, finding) && !strings.HasPrefix(finding, "wait-deadlock") && !strings.HasPrefix(finding, "lasting-hook") {
					t.Errorf("%+v: %s", options, finding)
				}
			}
		}
	})
}

func TestFixesAreStable(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		in := regexp.MustCompile(`.*serviceAccountName: .*0\n`).ReplaceAllString(release.YAML(), "")
		for _, target := range targets {
			render(t, demo(target, "default-account", "subject-namespace", "fresh-config"), in)
		}
	})
}

func TestArgoCDLeavesNothingMissingInASync(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		for _, f := range render(t, demo(TargetArgoCD), release.YAML()).Findings {
			// What only a delete hook provides, no sync can have.
			if f.Severity == SeverityError && !strings.Contains(f.Message, "hook of another kind") && !strings.Contains(f.Message, "PreDelete") {
				t.Error(f.Message)
			}
		}
	})
}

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
// A renamed copy of a role or binding counts as its original.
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
			name, _, _ := strings.Cut(item.Name, "-hook-")
			o := generate.Object{Kind: item.Kind, Name: name, Renamed: name != item.Name, Weight: hook.Weight, Policy: hooks.Join(hook.Policies...)}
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
		for target, release := range map[Target]generate.Release{
			TargetOrder: release, TargetAnnotate: release, TargetMarketplace: release.WithHooksForTheirUsers(),
		} {
			seen := map[string]bool{}
			written := reread(t, release, render(t, demo(target), release.YAML()).Manifests())
			for _, o := range written {
				seen[o.ID()] = true
				for _, need := range o.Needs {
					isLater := !seen[need] && slices.ContainsFunc(written, func(w generate.Object) bool { return w.ID() == need })
					if isLater {
						t.Errorf("%s puts %s before %s", target, o.ID(), need)
					}
				}
			}
		}
	})
}

// lateDependencies returns what a result says is missing, as "Job/name Kind/name".
func lateDependencies(result *Result) []string {
	needed := regexp.MustCompile(`(?:as|needs) (\S+)`)
	var late []string
	for _, f := range result.Findings {
		if f.Rule == "late-dependency" {
			late = append(late, f.Object.String()+" "+needed.FindStringSubmatch(f.Message)[1])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(late)))
}

func TestLateDependencyAgreesWithAModelOfHelm(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		equal(t, "missing", lateDependencies(judge(t, demo(""), release.YAML())), release.Missing())
	})
}

var helm4Options = []Options{demo(TargetHelm4), {Target: TargetHelm4}, {Target: TargetHelm4, ClientSide: true}}

func TestHelm4LeavesNothingMissing(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		release = release.WithHooksForTheirUsers()
		before := found(judge(t, demo(""), release.YAML()))
		for _, options := range helm4Options {
			result := render(t, options, release.YAML())
			equal(t, "missing", reread(t, release, result.Manifests()).Missing(), nil)
			equal(t, "said to be missing", lateDependencies(result), nil)
			for _, finding := range found(result) {
				if !slices.Contains(before, finding) {
					t.Errorf("%+v: a new fault: %s", options, finding)
				}
			}
		}
	})
}

func TestHelm4NamesWhatItCannotRepair(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		for _, options := range helm4Options {
			result := render(t, options, release.YAML())
			missing := reread(t, release, result.Manifests()).Missing()
			equal(t, "said to be missing", lateDependencies(result), missing)
			for _, pair := range missing {
				if !slices.Contains(release.Missing(), pair) {
					t.Errorf("%+v: missing only after the repair: %s", options, pair)
				}
			}
		}
	})
}

func TestTheUsersObjectsAreTouchedOnlyWhenTheChartSaysSo(t *testing.T) {
	forEachRelease(t, func(t *testing.T, release generate.Release) {
		for _, options := range append(helm4Options, demo(TargetAnnotate), demo(TargetOrder)) {
			written := reread(t, release, render(t, options, release.YAML()).Manifests())
			equal(t, string(options.Target), written.Touches(release), release.Touches(release))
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
		release = release.WithHooksForTheirUsers()
		for _, f := range render(t, demo(TargetArgoCD), release.YAML()).Findings {
			if f.Severity == SeverityError {
				t.Error(f.Message)
			}
		}
	})
}

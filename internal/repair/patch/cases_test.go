package patch

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"

	judge "github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/check"
)

func loadCase(t *testing.T, name string) Files {
	t.Helper()
	files, err := Load("../../../test/testdata/cases/patch/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func patchedCase(t *testing.T, name string) Files {
	t.Helper()
	after, _ := patched(t, loadCase(t, name))
	return after
}

// distinct returns what a pattern matches in a chart's rendering, each once.
func distinct(t *testing.T, files Files, values, pattern string) []string {
	t.Helper()
	text, err := renderWith(values)(t.Context(), files, false)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(pattern).FindAllString(text, -1))))
}

func TestADatabaseIsNamedForArgoCD(t *testing.T) {
	result, err := Job{Files: loadCase(t, "argocd-database-unnamed"), Renderings: []Rendering{renderWith("")}, ArgoCD: true}.Run(t.Context())
	if err != nil || !strings.Contains(strings.Join(result.Unserved, ""), "connects to Service/db") {
		t.Errorf("got %q, %v", result.Unserved, err)
	}
}

func TestOtherValuesAreServedOrFailAtOnce(t *testing.T) {
	if got := distinct(t, patchedCase(t, "other-value-other-secret"), "tls: true", `secretName: shop-tls[a-z-]*-`); !slices.Equal(got, []string{"secretName: shop-tls-hook-"}) {
		t.Errorf("the hook mounts %q", got)
	}
	withOptions := func(object, pod string) Files {
		after, _ := patched(t, Files{
			"values.yaml":      "more: false",
			"templates/a.yaml": text("ServiceAccount/a"),
			"templates/b.yaml": "{{ if .Values.more }}\n" + object + "{{ end }}",
			"templates/j.yaml": "{{ if .Values.more }}\n" + text(hook+pod) + "{{ else }}\n" + text(asA) + "{{ end }}",
		})
		return after
	}
	for want, c := range map[string]struct {
		files  Files
		values string
	}{
		"the cloud knows the account": {patchedCase(t, "identity-set-later"), "annotations: {eks.amazonaws.com/role-arn: x}"},
		"differently at each":         {withOptions(random, "{volumes: [secret: {secretName: s}]}"), "more: true"},
		"another, empty volume":       {withOptions(text("PersistentVolumeClaim/c"), "{volumes: [persistentVolumeClaim: {claimName: c}]}"), "more: true"},
		"a controller fills it":       {withOptions(text("Secret/s [replicator.v1.mittwald.de/replicate-from: a/b]"), "{volumes: [secret: {secretName: s}]}"), "more: true"},
	} {
		if _, err := renderWith(c.values)(t.Context(), c.files, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("an install: got %v, want %q", err, want)
		}
		if _, err := renderWith(c.values)(t.Context(), c.files, true); err != nil {
			t.Errorf("an upgrade, which worked: %v", err)
		}
	}
}

func TestAGeneratedValueIsTheSameInTheCopy(t *testing.T) {
	if ids := distinct(t, patchedCase(t, "random-configmap-differs"), "", `[0-9a-f-]{36}`); len(ids) != 1 {
		t.Errorf("got %q", ids)
	}
}

func TestTwoVersionsOfASubchartKeepTheirJobs(t *testing.T) {
	umbrella := loadCase(t, "two-versions-in-umbrella")
	separately, renewed := maps.Clone(umbrella), maps.Clone(umbrella)
	for _, folder := range []string{"charts/shop1/", "charts/shop2/"} {
		for path, text := range patchedCase(t, "two-versions-in-umbrella/"+folder) {
			separately[folder+path] = text
			// As when the maintainer makes the next version from a patched one.
			if folder == "charts/shop1/" && path != "Chart.yaml" {
				renewed[folder+path], renewed["charts/shop2/"+path] = text, strings.Replace(text, "migrate-v1", "migrate-v2", 1)
			}
		}
	}
	together, _ := patched(t, umbrella)
	for name, files := range map[string]Files{"separately": separately, "together": together, "renewed": renewed} {
		got := distinct(t, files, "", `migrate-v.|Name: (old|new)-hook`)
		if !slices.Equal(got, []string{"Name: new-hook", "Name: old-hook", "migrate-v1", "migrate-v2"}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAChartRendersWithoutTheFileOfAnOriginal(t *testing.T) {
	files := patchedCase(t, "unit-test-breaks")
	delete(files, "templates/account.yaml")
	if got := distinct(t, files, "", `kind: \w+`); !slices.Equal(got, []string{"kind: Job"}) {
		t.Errorf("got %q", got)
	}
}

func TestARenamedFileKeepsItsObjects(t *testing.T) {
	files := patchedCase(t, "stale-config-hidden")
	for _, file := range []string{"secret", "job"} {
		files["templates/new-"+file+".yaml"] = files["templates/"+file+".yaml"]
		delete(files, "templates/"+file+".yaml")
	}
	if got := distinct(t, files, "", `kind: \w+`); len(got) != 3 {
		t.Errorf("got %q", got)
	}
	renewed, _ := patched(t, files)
	if got := distinct(t, renewed, "", `stands-in-for: \w+`); len(got) != 1 {
		t.Errorf("a new patch gives %q", got)
	}
}

func TestNoLiveValueGetsIntoTheRecord(t *testing.T) {
	files, _ := patched(t, Files{"templates/a.yaml": text(`Secret/s stringData: {old: x, new: x}
Job/j [hook: "pre-install,pre-upgrade"] pod: {containers: [env: [valueFrom: {secretKeyRef: {name: s, key: old}}, valueFrom: {secretKeyRef: {name: s, key: new}}]]}`)})
	live := &object{Object: map[string]any{"data": map[string]any{"old": "bGl2ZQ==", "by-hand": "bGl2ZQ=="}}}
	text, err := render(files, "", chartutil.ReleaseOptions{Revision: 2, IsUpgrade: true}, cluster{"Secret/s": live})
	if err != nil || strings.Contains(text, "bGl2ZQ==") {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, want := range []string{`key: old\s+name: s\n`, `key: new\s+name: s-hook-\w+\n`} {
		if !regexp.MustCompile(`(?s)helm.sh/hook: pre-upgrade\n  name: j\n[^#]*` + want).MatchString(text) {
			t.Errorf("the upgrade's Job lacks %s:\n%s", want, text)
		}
	}
}

func TestCheckSeesThroughAPatch(t *testing.T) {
	files := patchedCase(t, "stale-config-hidden")
	rules := func(values string, previous *judge.Revision) (found []string) {
		text, err := renderWith(values)(t.Context(), files, previous != nil)
		if err != nil {
			t.Fatal(err)
		}
		result, err := judge.Check(judge.Options{Previous: previous, Ignore: []check.Ignore{{Rule: "default-account"}}}, strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range result.Findings {
			found = append(found, string(f.Severity)+" "+f.Rule)
		}
		return found
	}
	installed, _ := renderWith("")(t.Context(), files, false)
	for name, c := range map[string]struct{ got, want []string }{
		"an install":                   {rules("", nil), []string{"note stale-config"}},
		"an upgrade":                   {rules("schema: s2", &judge.Revision{Manifests: installed}), []string{"warning stale-config"}},
		"the retry of a first install": {rules("", &judge.Revision{}), nil},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s: got %q", name, c.got)
		}
	}
}

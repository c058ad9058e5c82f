package patch

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/test/fixture"
)

const (
	chartYAML = "{apiVersion: v2, name: c, version: 1.0.0}"
	hook      = "Job/j [hook: pre-install] pod: "
	asA       = hook + "{serviceAccountName: a}"
	withS     = hook + "{containers: [envFrom: [secretRef: {name: s}]]}"
	random    = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: x{{ randAlphaNum 16 }}\n"
)

// text is fixture.Expand for a template, in which two braces would open an action.
func text(objects string) string {
	return strings.NewReplacer("{{", "{ {").Replace(fixture.Expand(objects))
}

func renderWith(values string) Rendering {
	return func(_ context.Context, files Files, upgrade bool) (string, error) {
		return render(files, values, chartutil.ReleaseOptions{Revision: 1, IsInstall: !upgrade, IsUpgrade: upgrade}, cluster{})
	}
}

// render is Helm's own engine, which looks objects up in a cluster.
func render(files Files, values string, release chartutil.ReleaseOptions, live cluster) (string, error) {
	var buffered []*loader.BufferedFile
	for name, data := range files {
		buffered = append(buffered, &loader.BufferedFile{Name: name, Data: []byte(strings.TrimPrefix(data, bom))})
	}
	chart, err := loader.LoadFiles(buffered)
	if err != nil {
		return "", err
	}
	given, _ := chartutil.ReadValues([]byte(values))
	if err := chartutil.ProcessDependencies(chart, given); err != nil {
		return "", err
	}
	release.Name, release.Namespace = "rel", "demo"
	all, _ := chartutil.ToRenderValues(chart, given, release, nil)
	rendered, err := engine.RenderWithClientProvider(chart, all, live)
	var out string
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		documents := releaseutil.SplitManifests(rendered[name])
		keys := slices.Collect(maps.Keys(documents))
		sort.Sort(releaseutil.BySplitManifestsOrder(keys))
		for _, key := range keys {
			out += "---\n# Source: " + name + "\n" + documents[key] + "\n"
		}
	}
	return out, err
}

// patched returns the chart after a patch.
func patched(t *testing.T, files Files) (Files, Result) {
	t.Helper()
	files = maps.Clone(files)
	if files["Chart.yaml"] == "" {
		files["Chart.yaml"] = chartYAML
	}
	result, err := Job{Files: files, Renderings: []Rendering{renderWith("")}, Graph: graph.Options{Namespace: "demo"}}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	maps.Copy(files, result.Changed)
	return files, result
}

func TestWhatIsPatchedAndWhatIsNamed(t *testing.T) {
	const sub, t1, t2 = "{apiVersion: v2, name: sub, version: 1.0.0}", "templates/a.yaml", "templates/b.yaml"
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, c := range map[string]struct {
		files   Files
		changed int
		named   string
	}{
		"a healthy chart":   {Files{t1: text("ServiceAccount/a\nJob/j [hook: post-install] pod: {serviceAccountName: a}")}, 0, ""},
		"one file":          {Files{t1: text("ServiceAccount/a\nRole/r\nRoleBinding/b binds Role/r to a\n" + asA)}, 2, ""},
		"CRLF and a mark":   {Files{t1: bom + crlf(random), t2: crlf(text(withS))}, 3, ""},
		"no final newline":  {Files{t1: "\n  \n" + strings.TrimSpace(random), t2: strings.TrimSpace(text(withS))}, 3, ""},
		"a range":           {Files{t1: text("ServiceAccount/a"), t2: "{{ range until 3 }}\n" + strings.Replace(text(asA), "name: j", `name: "j{{ . }}"`, 1) + "{{ end }}"}, 2, ""},
		"a checksum":        {Files{t1: "\n\n" + text("Secret/s"), t2: text(withS), "templates/c.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: x{{ include "c/templates/a.yaml" . | sha256sum }} }, data: {sum: x{{ include "c/templates/a.yaml" . | sha256sum }} } }`}, 3, ""},
		"two hook files":    {Files{t1: text("ServiceAccount/a\n" + withS), t2: random + text(strings.Replace(asA, "/j", "/k", 1))}, 3, ""},
		"another's binding": {Files{t1: text("ClusterRole/r\nRoleBinding/other/b binds ClusterRole/r to {kind: ServiceAccount, name: default, namespace: demo}\n" + hook + "{restartPolicy: Never}")}, 2, ""},
		"a subchart's hook": {Files{
			"Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: sub, alias: alias, version: 1.0.0}]}", "charts/x/Chart.yaml": sub, "charts/x/" + t1: random + text(withS),
		}, 2, ""},
		"a subchart's Secret":   {Files{"charts/x/Chart.yaml": sub, "charts/x/" + t1: random, t1: text(withS)}, 4, ""},
		"its parent's object":   {Files{"charts/x/Chart.yaml": sub, "charts/x/" + t1: text(withS), t1: random}, 0, "cannot reach Secret/s"},
		"a define":              {Files{t1: `{{ define "x" }}{{ end }}` + "\n" + text("ServiceAccount/a\n"+asA)}, 0, "has a define of its own"},
		"a claim":               {Files{t1: text("PersistentVolumeClaim/c\n" + hook + "{volumes: [persistentVolumeClaim: {claimName: c}]}")}, 0, "no copy can stand in"},
		"a database":            {Files{t1: text("Service/db spec: {ports: [port: 5432]}\n" + hook + "{containers: [env: [{name: PGHOST, value: db}]]}")}, 0, "--fix early-database"},
		"a CRD":                 {Files{t1: text("CustomResourceDefinition/things.x.io spec: {names: {kind: Thing}}\nThing/t")}, 0, "crds/"},
		"a cloud identity":      {Files{t1: text("ServiceAccount/a [eks.amazonaws.com/role-arn: x]\n" + asA)}, 0, "the cloud knows ServiceAccount/a"},
		"a name in a script":    {Files{t1: text("ServiceAccount/a\nSecret/s\n" + hook + `{serviceAccountName: a, containers: [args: ["kubectl get secret s"]]}`)}, 2, "inside a script"},
		"a Secret to be filled": {Files{t1: text("Secret/s [secret-generator.v1.mittwald.de/autogenerate: password] stringData: {user: x}\n" + withS)}, 0, "a controller fills Secret/s"},
		"a Job that is waited for": {Files{t1: text(`ServiceAccount/a
Job/j [hook: "pre-install,post-upgrade"] pod: {serviceAccountName: a}
Deployment/d pod: {initContainers: [args: [wait-for, job, j]]}`)}, 0, "Deployment/d may refer to it"},
		"a Sync hook of Argo CD's": {Files{t1: text("ServiceAccount/a\nJob/j [hook: pre-install, argocd.argoproj.io/hook: Sync] pod: {serviceAccountName: a}")}, 0, "Argo CD runs it at Sync"},
		"one that Helm runs at upgrades too": {Files{t1: text(`ServiceAccount/a
Job/j [hook: "pre-install,pre-upgrade", argocd.argoproj.io/hook: Sync] pod: {serviceAccountName: a}`)}, 2, ""},
		"beside a hook that hangs": {Files{t1: text("ServiceAccount/a\nPersistentVolumeClaim/c\n" + asA + "\nJob/k [hook: pre-install] pod: {volumes: [persistentVolumeClaim: {claimName: c}]}")}, 0, "in one template with Job/k"},
		"a checksum of the hook":   {Files{t1: text("ServiceAccount/a\n" + asA), t2: `{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {sum: x{{ include "c/templates/a.yaml" . | sha256sum }} } }`}, 2, ""},
		"a hook that comes late":   {Files{t1: text("ServiceAccount/a [hook: pre-install, weight: 1]\n" + asA)}, 0, "a hook that comes too late"},
	} {
		t.Run(name, func(t *testing.T) {
			after, result := patched(t, c.files)
			if named := strings.Join(result.Unserved, "\n"); len(result.Changed) != c.changed || !strings.Contains(named, c.named) || c.named == "" && named != "" {
				t.Fatalf("changed %v, and named %q", slices.Collect(maps.Keys(result.Changed)), named)
			}
			if _, again := patched(t, after); len(again.Changed) > 0 {
				t.Errorf("a second patch changes %v", again.Changed)
			}
			rendered, _ := renderWith("")(t.Context(), after, false)
			if passwords := slices.Compact(regexp.MustCompile(`password: \w+`).FindAllString(rendered, -1)); len(passwords) > 1 {
				t.Errorf("the passwords differ: %q", passwords)
			}
			for file, body := range c.files {
				if unwrapped, _ := unwrap(after[file]); unwrapped != body {
					t.Errorf("%s has not kept its bytes: %q", file, after[file])
				}
			}
			appliesWithGit(t, c.files, result)
		})
	}
}

func appliesWithGit(t *testing.T, before Files, result Result) {
	if len(result.Changed) == 0 {
		return
	}
	folder := t.TempDir()
	if err := (Result{}).Copy(t.Context(), before, filepath.Join(folder, "my chart")); err != nil {
		t.Fatal(err)
	}
	git := exec.Command("git", "apply")
	git.Dir, git.Stdin = folder, strings.NewReader(result.Diff(before, "my chart"))
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for file, want := range result.Changed {
		if got, _ := os.ReadFile(filepath.Join(folder, "my chart", file)); string(got) != want {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func TestOtherValuesStillWork(t *testing.T) {
	long := strings.Repeat("a", 253)
	after, _ := patched(t, Files{
		"values.yaml":        "{hook: true, account: true, name: a, role: false}",
		"templates/a.yaml":   "{{ if .Values.account }}\n" + strings.Replace(text("ServiceAccount/a"), "name: a", "name: {{ .Values.name }} ", 1) + "{{ end }}",
		"templates/b.yaml":   "{{ if .Values.role }}\napiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: b}\nroleRef: {kind: ClusterRole, name: view}\nsubjects: [{kind: ServiceAccount, name: a}]\n{{ end }}",
		"templates/job.yaml": "{{ if .Values.hook }}\n" + strings.Replace(text(asA), "Name: a", "Name: {{ .Values.name }} ", 1) + "{{ end }}",
	})
	for values, want := range map[string]string{"": "a-hook- a-hook-", "hook: false": "", "account: false": "", "role: true": "b-hook- a-hook- a-hook- a-hook-", "name: " + long: long[:49] + "-hook- " + long[:49] + "-hook-"} {
		rendered, err := renderWith(values)(t.Context(), after, false)
		if got := strings.Join(regexp.MustCompile(`\b[ab]+-hook-`).FindAllString(rendered, -1), " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v", values, got, err)
		}
	}
}

func TestAPatchThatChangesAnOrdinaryObjectIsDropped(t *testing.T) {
	const counts = `{{ $_ := set .Values "count" (add1 .Values.count) }}`
	for command, condition := range map[string]string{"an install": ".Release.IsInstall", "an upgrade": ".Release.IsUpgrade"} {
		files := Files{
			"Chart.yaml":       chartYAML,
			"values.yaml":      "count: 0",
			"templates/z.yaml": "{{ if " + condition + " }}" + counts + "{{ end }}\n" + text("ServiceAccount/a"),
			"templates/j.yaml": text(asA),
			"templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {count: x{{ .Values.count }} } }`,
		}
		result, err := Job{Files: files, Renderings: []Rendering{renderWith("")}}.Run(t.Context())
		if !errors.As(err, new(Unverified)) || !strings.Contains(err.Error(), "data.count of ConfigMap/b") || len(result.Changed) > 0 {
			t.Errorf("in %s: got %v, %v", command, result, err)
		}
	}
}

func TestNothingOfAnotherIsOverwritten(t *testing.T) {
	folder, result := t.TempDir(), Result{Changed: Files{"a": "new", "z/absent/b": "new"}}
	if err := errors.Join(result.Copy(t.Context(), Files{}, folder+"/out"), result.Copy(t.Context(), Files{}, folder+"/out"), os.WriteFile(folder+"/out/a", []byte("old"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.RemoveAll(folder+"/out/z"), os.WriteFile(folder+"/out/mine", nil, 0o600)); err != nil || result.Copy(t.Context(), Files{}, folder+"/out") == nil || result.Write(folder+"/out") == nil {
		t.Error("a write has succeeded", err)
	}
	if got, _ := os.ReadFile(folder + "/out/a"); string(got) != "old" {
		t.Errorf("got %q", got)
	}
}

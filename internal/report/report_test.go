package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/test/fixture"
)

// release has names that each format could take for its own syntax, and secrets.
const release = `# Source: c/templates/a,b:c d.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: "j\n::error::x\e[2J\"] --> y[<b>%0A[l](http://x){0}###[error]##vso[x]"
  annotations: {helm.sh/hook: pre-install}
spec:
  template:
    spec:
      containers:
        - {args: ["postgres://u:hunter2@db:5432"], envFrom: [secretRef: {name: s}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: hunter2}}
---
{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [port: 5432]}}
`

func formats(t *testing.T) map[string]string {
	t.Helper()
	options := engine.Options{Target: target.Helm4.Name}
	checked, err := engine.Check(options, strings.NewReader(release))
	if err != nil {
		t.Fatal(err)
	}
	rendered, err := engine.Render(options, strings.NewReader(release))
	if err != nil {
		t.Fatal(err)
	}
	plan := NewPlan(rendered, 0)
	r, texts := Report{Releases: []Release{NewRelease(source.Release{}, checked, "")}, Version: "1.0.0"}, map[string]string{}
	for name, write := range map[string]func(io.Writer) error{
		"text": r.Text, "json": r.JSON, "sarif": r.SARIF, "github": r.GitHub, "plan": plan.Text, "plan json": plan.JSON, "mermaid": plan.Mermaid,
	} {
		var out bytes.Buffer
		if err := write(&out); err != nil {
			t.Fatal(err)
		}
		texts[name] = out.String()
	}
	return texts
}

func TestNamesStayTextAndSecretsStayOut(t *testing.T) {
	texts := formats(t)
	for name, text := range texts {
		if !strings.Contains(text, "Secret") || strings.Contains(text, "hunter2") || strings.Contains(text, "\x1b") || strings.Contains(text, "\n::error::x") || strings.Contains(text, "##[") || strings.Contains(text, "##vso[") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
	for name, line := range map[string]string{
		"github":  `^::(error|warning|notice) file=c/templates/a%2Cb%3Ac d.yaml,line=1,title=[a-z-]+::.*%250A`,
		"mermaid": `^(flowchart LR| +(end|direction TB|(subgraph )?p[\d_]+\["([\w ,./#;-]|<br>)+"\]|p[\d_]+ (-->|==>|-\. "[\w.#;]+" \.->) p[\d_]+))$`,
	} {
		for got := range strings.Lines(texts[name]) {
			if !regexp.MustCompile(line).MatchString(strings.TrimSuffix(got, "\n")) {
				t.Errorf("%s: %s", name, got)
			}
		}
	}
}

// sarifSchema returns the schema of SARIF 2.1.0 from go-sarif's source. That
// library's own Validate would judge its encoding of a log, not ours.
func sarifSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	source, readErr := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("sarif.json", document)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("sarif.json")
}

func TestSARIFIsValid(t *testing.T) {
	text := formats(t)["sarif"]
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	log, readErr := sarif.FromString(text)
	if err := errors.Join(err, readErr, sarifSchema(t).Validate(document)); err != nil {
		t.Fatal(err)
	}
	result := log.Runs[0].Results[0]
	if uri := *result.Locations[0].PhysicalLocation.ArtifactLocation.URI; *result.RuleID != "late-dependency" || uri != "c/templates/a,b:c%20d.yaml" {
		t.Errorf("%s at %s", *result.RuleID, uri)
	}
	if result.PartialFingerprints["hookorder/v1"] == "" {
		t.Error("no fingerprint")
	}
	if hash := result.PartialFingerprints["primaryLocationLineHash"]; hash != lineHash(result.PartialFingerprints["hookorder/v1"], 1) {
		t.Errorf("the fingerprint that GitHub reads is %q", hash)
	}
	if text := *result.Message.Text; !strings.Contains(text, `[l\](http://x){{0}}`) {
		t.Error(text)
	}
}

func TestMermaidStaysWithinItsRenderersLimits(t *testing.T) {
	var lines strings.Builder
	for i := range 700 {
		fmt.Fprintf(&lines, "ServiceAccount/a%d\nJob/j%[1]d [hook: pre-install, weight: %[1]d] pod: {serviceAccountName: a%[1]d}\n", i)
	}
	for _, name := range []string{target.Helm4.Name, target.ArgoCD.Name, target.Marketplace.Name} {
		result, err := engine.Render(engine.Options{Target: name}, strings.NewReader(fixture.Expand(lines.String())))
		var out strings.Builder
		if err := cmp.Or(err, NewPlan(result, 0).Mermaid(&out)); err != nil {
			t.Fatal(err)
		}
		if edges := len(regexp.MustCompile(`-->|==>|\.->`).FindAllString(out.String(), -1)); edges > 500 || out.Len() > 50_000 || !strings.Contains(out.String(), " more") {
			t.Errorf("%s: %d edges in %d bytes", name, edges, out.Len())
		}
	}
}

func checked(t *testing.T, objects string) Release {
	t.Helper()
	result, err := engine.Check(engine.Options{}, strings.NewReader(fixture.Expand(objects)))
	if err != nil {
		t.Fatal(err)
	}
	return NewRelease(source.Release{}, result, "")
}

const lateJob = "ServiceAccount/a\nSecret/long\nJob/j [hook: pre-install] pod: {serviceAccountName: a, volumes: [secret: {secretName: long}]}\nDeployment/d pod: {}"

func TestAFaultIsAListAndOneLineOfCure(t *testing.T) {
	var out strings.Builder
	r := Report{Releases: []Release{checked(t, lateJob)}}
	const want = `error  late-dependency  Job/j  (line 6)
  runs before Helm creates what it needs, so the install times out.
    ServiceAccount/a  spec.template.spec.serviceAccountName
    Secret/long       spec.template.spec.volumes[0].secret.secretName
  fix: put 'hookorder' in front of your helm command, or run 'hookorder patch' on the chart

1 error, 1 note (--notes shows notes)
`
	if err := r.Text(&out); err != nil || !strings.HasPrefix(strings.ReplaceAll(out.String(), "`", "'"), want) {
		t.Errorf("%v\n%s", err, &out)
	}
	r.Notes, r.ByHand = true, true
	if err := r.Text(&out); err != nil || !strings.Contains(out.String(), "\n    annotate a renamed copy of Secret/long") || !strings.Contains(out.String(), "note  default-account") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestEveryFormatGrowsLinearly(t *testing.T) {
	sizes := func(roles int) map[string]int {
		objects := "ServiceAccount/a\nJob/j [hook: pre-install] pod: {serviceAccountName: a}\n"
		for i := range roles {
			objects += fmt.Sprintf("Role/r%04d\nRoleBinding/r%04[1]d binds Role/r%04[1]d to a\n", i)
		}
		r := Report{Releases: []Release{checked(t, objects)}, ByHand: true}
		sizes := map[string]int{}
		for name, write := range map[string]func(io.Writer) error{"text": r.Text, "json": r.JSON, "sarif": r.SARIF, "github": r.GitHub} {
			var out strings.Builder
			if err := write(&out); err != nil {
				t.Fatal(err)
			}
			if got := strings.Count(out.String(), "a renamed copy of Role/r0001"); got != 1 {
				t.Errorf("%s has the long cure %d times", name, got)
			}
			sizes[name] = out.Len()
		}
		return sizes
	}
	few := sizes(30)
	for name, size := range sizes(300) {
		if size > 11*few[name] {
			t.Errorf("%s: ten times the objects give %d bytes, from %d", name, size, few[name])
		}
	}
}

func TestGitHubGetsTheWorstFirstAndAllInItsSummary(t *testing.T) {
	r := Report{Releases: []Release{
		checked(t, "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: '<b>|[x](y)', annotations: {helm.sh/hook: pre-install}}}\nConfigMap/c\nConfigMap/c"), checked(t, lateJob),
	}}
	var commands, summary strings.Builder
	if err := errors.Join(r.GitHub(&commands), r.StepSummary(&summary)); err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`title=[a-z-]+`).FindAllString(commands.String(), 5)
	if want := "title=late-dependency title=duplicate-object title=late-dependency title=leftover-hook title=default-account"; strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
	if text := summary.String(); strings.Count(text, "\n| ") != 6 || !strings.Contains(text, `Role/\<b\>\|\[x\](y)`) {
		t.Error(text)
	}
}

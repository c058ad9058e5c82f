package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// kustomized runs the real kustomize on manifests, with hookorder as a transformer unless its config is "".
func kustomized(t *testing.T, status int, manifests, config string) outcome {
	u := newUser(t, programs(t, "kustomize-")[0])
	u.write("all.yaml", manifests)
	kustomization := "resources: [all.yaml]\nsortOptions: {order: fifo}\n"
	if config != "" {
		kustomization += "transformers: [hookorder.yaml]\n"
		u.write("hookorder.yaml", "metadata: {name: hookorder, annotations: {config.kubernetes.io/function: 'exec: {path: hookorder}'}}\n"+config)
	}
	u.write("kustomization.yaml", kustomization)
	return u.expect(status, "kustomize build --enable-alpha-plugins --enable-exec .", "")
}

const (
	asConfigMap = "apiVersion: v1\nkind: ConfigMap\n"
	asObject    = "apiVersion: hookorder/v1\nkind: Settings\n"
)

func TestKustomizeRunsTheFunction(t *testing.T) {
	t.Parallel()
	t.Run("it changes no value by default", func(t *testing.T) {
		for _, name := range []string{"scalars-and-separators", "sa-shared-with-app", "scc-after-workload"} {
			documents := func(config string) []string {
				return slices.Sorted(strings.SplitSeq(kustomized(t, 0, readCase(t, name), config).stdout, "---\n"))
			}
			equal(t, name, documents(asConfigMap), documents(""))
		}
	})
	t.Run("a ConfigMap's data", func(t *testing.T) {
		out := kustomized(t, 0, readCase(t, "sa-shared-with-app"), asConfigMap+"data: {target: annotate, namespace: demo, client-side: 'false'}").stdout
		contains(t, out, `helm.sh/hook-weight: "-10"`)
		lacks(t, out, "config.kubernetes.io", "config.k8s.io")
	})
	t.Run("a spec", func(t *testing.T) {
		out := kustomized(t, 0, workload("Deployment", "web", "", "", "", "true"), asObject+"spec: {fix: [default-account]}").stdout
		contains(t, out, "kind: ServiceAccount", "serviceAccountName: rel-web")
	})
	t.Run("a finding that fails the build", func(t *testing.T) {
		contains(t, kustomized(t, 1, readCase(t, "sa-shared-with-app"), asConfigMap+"data: {fail-on: error}").stderr, "late-dependency")
	})
	t.Run("a wrong key", func(t *testing.T) {
		contains(t, kustomized(t, 1, manyAccounts(1), asConfigMap+"data: {traget: order}").stderr, `functionConfig`, `unknown field "traget"`)
	})
}

// As kpt sends it.
const resourceList = `apiVersion: config.kubernetes.io/v1
kind: ResourceList
items:
# The migration.
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: 'migrate' # quoted
    annotations: {helm.sh/hook: pre-install, internal.config.kubernetes.io/path: job.yaml, internal.config.kubernetes.io/index: '1'}
  spec: {template: {spec: {serviceAccountName: app}}}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: text, labels: &labels {a: b}}
  data:
    folded: >
      one
        indented
      two
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: app, annotations: {internal.config.kubernetes.io/id: '3'}}
functionConfig: {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {DATA}}
`

type functionOutput struct {
	Kind  string
	Items []struct {
		Kind     string
		Metadata struct{ Annotations, Labels map[string]string }
		Data     map[string]string
	}
	Results []struct {
		Message, Severity string
		ResourceRef       struct{ APIVersion, Kind, Name string }
		File              struct {
			Path  string
			Index int
		}
	}
}

func callFunction(t *testing.T, status int, input, data string) (list functionOutput, text string) {
	text = newUser(t).expect(status, "hookorder", strings.Replace(input, "DATA", data, 1)).stdout
	must(t, yaml.Unmarshal([]byte(text), &list))
	equal(t, "the kind", list.Kind, "ResourceList")
	return list, text
}

func TestAFunctionKeepsItsItemsAndReportsFindings(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(strings.Replace(resourceList, "DATA", "", 1)))
	must(t, err)
	sharing := strings.Replace(resourceList, "{name: app,", "{name: app, labels: *labels,", 1)
	for _, input := range []string{resourceList, strings.ReplaceAll(resourceList, "\n", "\r\n"), "\ufeff" + resourceList, string(asJSON), sharing} {
		list, _ := callFunction(t, 0, input, "")
		equal(t, "the order", []string{list.Items[0].Kind, list.Items[1].Kind, list.Items[2].Kind}, []string{"ConfigMap", "ServiceAccount", "Job"})
		equal(t, "folded text", list.Items[0].Data["folded"], "one\n  indented\ntwo\n")
		equal(t, "the first result", fmt.Sprint(list.Results[0].Severity, list.Results[0].ResourceRef, list.Results[0].File), "error{batch/v1 Job migrate} {job.yaml 1}")
	}
	_, text := callFunction(t, 0, resourceList, "")
	contains(t, text, "# The migration.", "name: 'migrate' # quoted", "spec: {template: {spec: {serviceAccountName: app}}}")
	_, again := callFunction(t, 0, text, "")
	equal(t, "a second pass", again, text)
}

func TestAFunctionThatFailsReturnsItsItems(t *testing.T) {
	for data, status := range map[string]int{"fail-on: error": 1, "scope: some": 2, "fix: 'default-account, nothing'": 2} {
		list, _ := callFunction(t, status, resourceList, data)
		equal(t, "the first item", list.Items[0].Kind, "Job")
		equal(t, "the first result", list.Results[0].Severity, "error")
	}
}

func TestACopyIsNotTakenForItsOriginal(t *testing.T) {
	list, text := callFunction(t, 0, resourceList, "target: helm4, release: rel, namespace: demo")
	equal(t, "items", len(list.Items), 4)
	equal(t, "items with the account's id", strings.Count(text, "internal.config.kubernetes.io/id"), 1)
}

func TestAFunctionMayGetNoItems(t *testing.T) {
	list, _ := callFunction(t, 0, "{apiVersion: config.kubernetes.io/v1, kind: ResourceList, items: []}", "")
	equal(t, "items", len(list.Items), 0)
}

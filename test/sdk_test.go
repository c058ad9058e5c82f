package test

import (
	"io"
	"path/filepath"
	"regexp"
	"testing"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/kube/fake"
	helm "helm.sh/helm/v3/pkg/postrender"

	"github.com/hookorder/hookorder/postrender"
)

// template is `helm template rel charts/testchart -n demo` by Helm 3's SDK. It needs only Go.
func template(t testing.TB, renderer helm.PostRenderer, values chartutil.Values) string {
	t.Helper()
	chart, err := loader.Load(filepath.Join(root, "charts", "testchart"))
	must(t, err)
	install := action.NewInstall(&action.Configuration{KubeClient: &fake.PrintingKubeClient{Out: io.Discard}, Log: t.Logf})
	install.ReleaseName, install.Namespace, install.PostRenderer = "rel", "demo", renderer
	install.ClientOnly, install.DryRun = true, true
	release, err := install.Run(chart, values)
	must(t, err)
	text := release.Manifest
	for _, hook := range release.Hooks {
		text += "---\n# Source: " + hook.Path + "\n" + hook.Manifest + "\n"
	}
	return text
}

// kindsIn lists the kinds of a stream's documents.
func kindsIn(manifests string) []string {
	var kinds []string
	for _, match := range regexp.MustCompile(`(?m)^kind: (\w+)`).FindAllStringSubmatch(manifests, -1) {
		kinds = append(kinds, match[1])
	}
	return kinds
}

func TestUnderHelm3SDK(t *testing.T) {
	program, err := helm.NewExec(binary, "--target", "order")
	must(t, err)
	for name, renderer := range map[string]helm.PostRenderer{"binary": program, "library": postrender.Renderer{}} {
		equal(t, name, kindsIn(template(t, renderer, nil)), []string{
			"Secret", "ClusterRole", "ClusterRole", "Role", "ClusterRoleBinding", "ClusterRoleBinding", "RoleBinding",
			"ServiceAccount", "ServiceAccount", "Deployment", "Job", "Job",
		})
	}
}

package model

import (
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/test/fakeapi"
)

// A chart is dials, parsed once.
type chart struct {
	template *template.Template
	values   chartutil.Values
}

func lookup(secret *kube.Object) template.FuncMap {
	return template.FuncMap{"lookup": func(...string) chartutil.Values {
		if secret == nil {
			return chartutil.Values{}
		}
		return secret.Object
	}}
}

func loadChart(folder string) (*chart, error) {
	text, err := os.ReadFile(filepath.Join(folder, "templates", "all.yaml"))
	if err != nil {
		return nil, err
	}
	c := &chart{}
	if c.values, err = chartutil.ReadValuesFile(filepath.Join(folder, "values.yaml")); err != nil {
		return nil, err
	}
	c.template, err = template.New("").Funcs(sprig.TxtFuncMap()).Funcs(lookup(nil)).Parse(string(text))
	return c, err
}

// render takes the values of --set, and what the chart's lookup finds.
func (c *chart) render(settings []string, secret *kube.Object) (manifests string, hooks []*release.Hook, err error) {
	values, err := strvals.Parse(strings.Join(settings, ","))
	if err != nil {
		return "", nil, err
	}
	var out strings.Builder
	type about struct{ Namespace string }
	own, _ := c.template.Clone()
	if err := own.Funcs(lookup(secret)).Execute(&out, struct {
		Values  chartutil.Values
		Release about
	}{chartutil.CoalesceTables(values, c.values), about{fakeapi.Namespace}}); err != nil {
		return "", nil, err
	}
	hooks, sorted, err := releaseutil.SortManifests(map[string]string{"dials/templates/all.yaml": out.String()}, nil, releaseutil.InstallOrder)
	for _, m := range sorted {
		manifests += "---\n" + m.Content + "\n"
	}
	return manifests, hooks, err
}

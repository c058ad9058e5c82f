// Sdk renders a chart with Helm 3's SDK and pipes it through a post-renderer,
// as `helm template CHART | PROGRAM ARGS...` would. It needs no Helm and no cluster.
package main

import (
	"bytes"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/postrender"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: sdk CHART PROGRAM [ARGS...]")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(dir, program string, args []string) error {
	chart, err := loader.Load(dir)
	if err != nil {
		return err
	}
	values, err := chartutil.ToRenderValues(chart, nil, chartutil.ReleaseOptions{Name: "demo", Namespace: "demo", Revision: 1, IsInstall: true}, nil)
	if err != nil {
		return err
	}
	files, err := engine.Render(chart, values)
	if err != nil {
		return err
	}
	var rendered bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if text := strings.TrimSpace(files[name]); text != "" && strings.HasSuffix(name, ".yaml") {
			header := "---\n# Source: " + name + "\n"
			fmt.Fprintln(&rendered, header+strings.ReplaceAll(strings.TrimPrefix(text, "---\n"), "\n---\n", "\n"+header))
		}
	}
	renderer, err := postrender.NewExec(program, args...)
	if err != nil {
		return err
	}
	out, err := renderer.Run(&rendered)
	if err != nil {
		return err
	}
	_, err = out.WriteTo(os.Stdout)
	return err
}

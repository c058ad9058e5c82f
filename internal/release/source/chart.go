package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
)

const chartFile = "Chart.yaml"

// IsChart reports whether a path is a folder or a chart's archive, and so no file of manifests.
func IsChart(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz"))
}

func isChartFolder(path string) bool {
	_, err := os.Stat(filepath.Join(path, chartFile))
	return err == nil
}

// ChartsOf returns the outermost chart around each file, once. A file outside any has none.
func ChartsOf(files []string) []string {
	var charts []string
	for _, file := range files {
		chart := ""
		for folder := filepath.Clean(file); ; folder = filepath.Dir(folder) {
			if isChartFolder(folder) {
				chart = folder
			}
			if folder == filepath.Dir(folder) {
				break
			}
		}
		if chart != "" && !slices.Contains(charts, chart) {
			charts = append(charts, chart)
		}
	}
	return charts
}

// A Renderer renders charts with the user's Helm.
type Renderer struct {
	// Template is `helm template` with its flags, and no name or chart.
	Template helm.Command
	Name     string
	// Values names the values files among those flags. HasValues is set if any flag gives values.
	Values    []string
	HasValues bool
}

// Chart returns a loader for the chart with the given values. With none given, each
// ci/*-values.yaml makes one more release, as in chart-testing.
func (r Renderer) Chart(path string) ([]Loader, error) {
	if isFolder(path) && !isChartFolder(path) {
		return nil, fmt.Errorf("%s is a folder with no %s: name a chart, or files of manifests", path, chartFile)
	}
	load := func(command helm.Command, values ...string) Loader {
		return func(ctx context.Context) (Release, error) {
			release := Release{Chart: path, Values: values, Name: r.Name}
			// With a dot before it, a relative path cannot be taken for a flag or a repository's chart.
			chart := path
			if !filepath.IsAbs(path) {
				chart = "." + string(filepath.Separator) + path
			}
			out, err := command.WithWords(cmp.Or(r.Name, "release-name"), chart).Output(ctx)
			if err != nil {
				return release, fmt.Errorf("%s: %w", release.Label(), err)
			}
			release.Manifests = string(out)
			return release, nil
		}
	}
	loaders := []Loader{load(r.Template, r.Values...)}
	entries, _ := os.ReadDir(filepath.Join(path, "ci"))
	for _, entry := range entries {
		if file := filepath.Join(path, "ci", entry.Name()); !r.HasValues && strings.HasSuffix(file, "-values.yaml") {
			loaders = append(loaders, load(r.Template.With("values", file), file))
		}
	}
	if defaults := loaders[0]; len(loaders) > 1 { // such a chart may require values
		loaders[0] = func(ctx context.Context) (Release, error) {
			release, err := defaults(ctx)
			if err != nil {
				err = fmt.Errorf("%w: %w", ErrNeedsValues, err)
			}
			return release, err
		}
	}
	return loaders, nil
}

// ErrNeedsValues tells that a chart with files in ci/ does not render with its defaults.
var ErrNeedsValues = errors.New("checked only with the values in ci/")

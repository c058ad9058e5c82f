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

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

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
	// Origin is the chart as the user has named it, if what is rendered is a copy.
	Origin string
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
			release := Release{Chart: cmp.Or(r.Origin, path), Values: values, Name: r.Name}
			out, err := Renderer{Template: command, Name: r.Name}.Render(ctx, path, "")
			if err != nil {
				return release, fmt.Errorf("%s: %w", release.Label(), err)
			}
			release.Manifests = out
			upgrade := command.Without("is-upgrade", "dry-run", "kube-version", "api-versions").WithVerb("upgrade")
			release.Upgrade = new(upgrade.With("dry-run", "server").WithWords(r.Name, asArgument(path)))
			return release, nil
		}
	}
	loaders := []Loader{load(r.Template, r.Values...)}
	for _, file := range Examples(path) {
		if !r.HasValues {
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

// Render renders a chart once, with one more values file unless that is "".
func (r Renderer) Render(ctx context.Context, path, values string) (string, error) {
	if values != "" {
		r.Template = r.Template.With("values", values)
	}
	path = asArgument(path)
	out, err := r.Template.WithWords(cmp.Or(r.Name, "release-name"), path).Output(ctx)
	if err != nil && strings.Contains(err.Error(), "missing in charts/ directory") {
		err = fmt.Errorf("its dependencies are missing. Run `helm dependency build %s` first", helm.Quote(filepath.Clean(cmp.Or(r.Origin, path))))
	}
	return string(out), err
}

// asArgument puts a dot before a relative path, so that it cannot be taken for a flag or a repository's chart.
func asArgument(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return "." + string(filepath.Separator) + path
}

// Examples returns the values files with which chart-testing would install a chart.
func Examples(path string) []string {
	var files []string
	entries, _ := os.ReadDir(filepath.Join(path, "ci"))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "-values.yaml") {
			files = append(files, filepath.Join(path, "ci", entry.Name()))
		}
	}
	return files
}

// IsLibrary reports whether a folder or archive is a library chart, which Helm does not render.
func IsLibrary(path string) bool {
	var metadata chart.Metadata
	if data, err := os.ReadFile(filepath.Join(path, chartFile)); err == nil {
		return yaml.Unmarshal(data, &metadata) == nil && metadata.Type == "library"
	} else if isFolder(path) {
		return false
	}
	loaded, err := loader.Load(path)
	return err == nil && loaded.Metadata.Type == "library"
}

// ErrNeedsValues tells that a chart with files in ci/ does not render with its defaults.
var ErrNeedsValues = errors.New("checked only with the values in ci/")

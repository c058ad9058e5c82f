package patch

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"
)

// A place is where a template is, in a chart or in one of its subcharts.
type place struct {
	name     string // of that chart
	folder   string // of that chart, such as "" or "charts/redis/"
	rendered string // the same as Helm names it, which is by the subchart's alias
	file     string // such as "templates/job.yaml"
}

func (at place) path() string { return at.folder + at.file }

func (f Files) metadata(folder string) (metadata chart.Metadata) {
	_ = yaml.Unmarshal([]byte(f[folder+"requirements.yaml"]), &metadata) // Helm has read both
	_ = yaml.Unmarshal([]byte(f[folder+"Chart.yaml"]), &metadata)
	return metadata
}

// locate finds the template of a "# Source:" comment. If it is not among the files, it also returns why.
func (f Files) locate(source string) (at place, why string) {
	_, at.file, _ = strings.Cut(source, "/")
	at.name = f.metadata("").Name
	for strings.HasPrefix(at.file, "charts/") && strings.Count(at.file, "/") > 2 {
		steps := strings.SplitN(at.file, "/", 3)
		at.rendered, at.name, at.file = at.rendered+"charts/"+steps[1]+"/", steps[1], steps[2]
		for _, dependency := range f.metadata(at.folder).Dependencies {
			if dependency != nil && dependency.Alias == steps[1] {
				at.name = dependency.Name
			}
		}
		parent := at.folder
		at.folder = "packed/"
		for _, path := range slices.Sorted(maps.Keys(f)) {
			if below, ok := strings.CutPrefix(path, parent+"charts/"); ok && strings.Count(below, "/") == 1 && strings.HasSuffix(below, "/Chart.yaml") {
				if folder := strings.TrimSuffix(path, "Chart.yaml"); f.metadata(folder).Name == at.name {
					at.folder = folder
				}
			}
		}
	}
	if _, found := f[at.path()]; !found {
		return at, fmt.Sprintf("%s is in the archive of the subchart %s. Unpack that in charts/, or patch that chart and depend on the result", at.file, at.name)
	}
	return at, ""
}

// unwrappable tells why a template cannot be wrapped, or is "".
func (f Files) unwrappable(at place) string {
	if body, _, _ := unwrap(f[at.path()]); regexp.MustCompile(`\{\{-?\s*(define|block)\s+"`).MatchString(body) {
		return fmt.Sprintf("%s has a define of its own, and templates cannot nest. Move that to _helpers.tpl, and patch again", at.path())
	} else if helper, has := f[at.folder+helperFile]; has && !strings.Contains(helper, "hookorder patch") {
		return fmt.Sprintf("the chart has its own %s, whose name the patch needs", at.folder+helperFile)
	}
	return ""
}

func secretKind() *regexp.Regexp { return regexp.MustCompile(`(?m)^kind: *"?Secret`) }

// templatesWith returns the templates beside one whose source matches a pattern.
func (f Files) templatesWith(beside place, pattern *regexp.Regexp) []string {
	var files []string
	for path, text := range f {
		if file, ok := strings.CutPrefix(path, beside.folder); ok && strings.HasPrefix(file, "templates/") && !strings.Contains(file, "/_") && pattern.MatchString(text) &&
			!strings.HasSuffix(file, "NOTES.txt") && !secretKind().MatchString(text) { // whose random password would differ
			files = append(files, file)
		}
	}
	return files
}

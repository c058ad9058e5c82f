package patch

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"
)

// A template is a file of a chart, or of one of its subcharts.
type template struct {
	folder string // of that chart, such as "" or "charts/redis/"
	file   string // such as "templates/job.yaml"
}

func (t template) path() string { return t.folder + t.file }

// A place is a template as it is rendered.
type place struct {
	template
	name     string // of its chart
	rendered string // that chart's folder as Helm names it, which is by the subchart's alias
}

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
		at.rendered, at.file = at.rendered+"charts/"+steps[1]+"/", steps[2]
		at.folder, at.name = f.subchart(at.folder, steps[1])
	}
	if _, found := f[at.path()]; !found {
		return at, fmt.Sprintf("%s is in the archive of the subchart %s. Unpack that in charts/, or patch that chart and depend on the result", at.file, at.name)
	}
	return at, ""
}

// subchart returns the folder and the name of the subchart that a chart renders under an alias. An archive has no real folder.
func (f Files) subchart(parent, alias string) (folder, name string) {
	dependencies := f.metadata(parent).Dependencies
	for _, path := range slices.Sorted(maps.Keys(f)) {
		below, within := strings.CutPrefix(path, parent+"charts/")
		if !within || strings.Count(below, "/") != 1 || !strings.HasSuffix(below, "/Chart.yaml") {
			continue
		}
		folder := strings.TrimSuffix(path, "Chart.yaml")
		if metadata := f.metadata(folder); slices.Contains(aliases(dependencies, &metadata), alias) {
			return folder, metadata.Name
		}
	}
	return "packed/", alias
}

// unwrappable tells why a template cannot be wrapped, or is "".
func (f Files) unwrappable(at place) string {
	if regexp.MustCompile(`\{\{-?\s*(define|block)\s+"`).MatchString(f[at.path()]) {
		return fmt.Sprintf("%s has a define of its own, which cannot stand inside a condition. Move that to _helpers.tpl, and patch again", at.path())
	}
	if helper, has := f[at.folder+helperFile]; has && !strings.Contains(helper, "hookorder patch") {
		return fmt.Sprintf("the chart has its own %s, whose name the patch needs", at.folder+helperFile)
	}
	return ""
}

// unpatched returns the chart with no template wrapped, and the wrappers that it had.
func (f Files) unpatched() (Files, map[template]*wrapper) {
	original, wrappers := maps.Clone(f), map[template]*wrapper{}
	inTemplates := regexp.MustCompile(`^(charts/[^/]+/)*templates/`)
	for path, text := range f {
		body, w := unwrap(text)
		if start := inTemplates.FindString(path); w != nil && start != "" {
			folder := strings.TrimSuffix(start, "templates/")
			original[path], wrappers[template{folder, path[len(folder):]}] = body, w
		}
	}
	return original, wrappers
}

// reachable returns the source of each template that a hook of the chart in a folder can read:
// its own, and those of its subcharts, packed or not, under their aliases.
func (f Files) reachable(folder string) map[string]string {
	var files []*loader.BufferedFile
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if name, ok := strings.CutPrefix(path, folder); ok {
			files = append(files, &loader.BufferedFile{Name: name, Data: []byte(strings.TrimPrefix(f[path], bom))})
		}
	}
	sources := map[string]string{}
	add := func(prefix string, c *chart.Chart) {
		for _, t := range c.Templates {
			if !strings.HasPrefix(path.Base(t.Name), "_") && !strings.HasSuffix(t.Name, "NOTES.txt") {
				sources[prefix+t.Name] = string(t.Data)
			}
		}
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil { // Helm has rendered it, so it is one that only a later Helm can read
		return sources
	}
	add("", loaded)
	for _, subchart := range loaded.Dependencies() {
		for _, alias := range aliases(loaded.Metadata.Dependencies, subchart.Metadata) {
			add("charts/"+alias+"/", subchart)
		}
	}
	return sources
}

// aliases returns the names under which a chart renders a subchart.
func aliases(dependencies []*chart.Dependency, subchart *chart.Metadata) []string {
	var names []string
	for _, dependency := range dependencies {
		if dependency != nil && dependency.Name == subchart.Name && admits(dependency.Version, subchart.Version) {
			names = append(names, cmp.Or(dependency.Alias, dependency.Name))
		}
	}
	if len(names) == 0 {
		return []string{subchart.Name}
	}
	return names
}

func admits(versions, version string) bool {
	constraint, constraintErr := semver.NewConstraint(versions)
	parsed, versionErr := semver.NewVersion(version)
	return constraintErr == nil && versionErr == nil && constraint.Check(parsed)
}

// The lines of a template's source that tell what it may render.
const (
	statesKind   = `(?m)^kind: *["']?[A-Z]`
	holdsBinding = `(?m)^kind:.*(Binding|\{\{.*Role)`
	holdsNeeded  = `(?m)^kind:.*(Secret|ConfigMap|ServiceAccount|Role|PriorityClass|PersistentVolumeClaim|\{\{)`
)

// mayHoldNeeded reports whether some values may have a template render an object that a hook can need.
func mayHoldNeeded(source string) bool {
	return regexp.MustCompile(holdsNeeded).MatchString(source) || !regexp.MustCompile(statesKind).MatchString(source)
}

package source

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Locator finds the objects of a release in its chart's templates.
type Locator struct {
	root    string // the chart, or the folder that holds it
	objects func() []*manifest.Object
}

// Locator looks in the chart that was rendered, or else below root.
func (r Release) Locator(root string) Locator {
	return Locator{cmp.Or(r.Chart, root), sync.OnceValue(func() []*manifest.Object {
		stream, err := manifest.Read(strings.NewReader(r.Manifests))
		if err != nil {
			return nil
		}
		for _, o := range stream.Objects {
			o.Line += r.LinesBefore
		}
		return stream.Objects
	})}
}

// Locate returns the file of a template, and the line of an object in it if that can be
// told. The object is given by its line in the manifests. For a packaged chart, the file is the archive.
func (l Locator) Locate(source string, renderedLine int) (file string, line int) {
	name, within, _ := strings.Cut(source, "/")
	folder := filepath.Join(l.root, name)
	if l.root != "" && IsChart(l.root) && (isChartFolder(l.root) || !isFolder(l.root)) {
		folder = l.root // whose name need not be the chart's
	}
	for isFolder(folder) && strings.HasPrefix(within, "charts/") {
		name, rest, _ := strings.Cut(strings.TrimPrefix(within, "charts/"), "/")
		folder, within = subchart(folder, name), rest
	}
	if _, err := os.Stat(folder); err == nil && !isFolder(folder) {
		return folder, 0
	}
	file = filepath.Join(folder, filepath.FromSlash(within))
	template, err := os.ReadFile(file)
	if err != nil {
		return file, 0
	}
	return file, l.lineIn(string(template), source, renderedLine)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func readMetadata(folder string) chart.Metadata {
	var metadata chart.Metadata
	data, _ := os.ReadFile(filepath.Join(folder, chartFile))
	_ = yaml.Unmarshal(data, &metadata) // Helm has accepted it, if it is there
	return metadata
}

// subchart returns the folder or the archive of the subchart that has a name or an alias.
func subchart(parent, alias string) string {
	name := alias
	for _, dependency := range readMetadata(parent).Dependencies {
		if dependency != nil && dependency.Alias == alias {
			name = dependency.Name
		}
	}
	archive := regexp.MustCompile("^" + regexp.QuoteMeta(name) + `-v?\d+\..*tgz$`)
	entries, _ := os.ReadDir(filepath.Join(parent, "charts"))
	for _, entry := range entries {
		if path := filepath.Join(parent, "charts", entry.Name()); archive.MatchString(entry.Name()) || readMetadata(path).Name == name {
			return path
		}
	}
	return filepath.Join(parent, "charts", name)
}

// A block is a document of a template.
type block struct {
	line    int
	kind    string
	name    *regexp.Regexp // for what its name can render as
	literal int            // how much of the name is plain text
	hook    bool
}

func blocksOf(template string) []block {
	var (
		start  = regexp.MustCompile(`(?m)^\{?(apiVersion|kind|metadata):`)
		kind   = regexp.MustCompile(`(?m)^(?:\{[^{].*?\b)?kind: *["']?(\w+|\{\{)`)
		name   = regexp.MustCompile(`(?ms)\bmetadata:.*?\b(?:name|generateName): *["']?((?:\{\{.*?\}\}|[^\s"',}])*)`)
		action = regexp.MustCompile(`\{\{.*\}\}`)
	)
	var blocks []block
	line := 1
	for _, text := range regexp.MustCompile(`(?m)^---`).Split(template, -1) {
		if at, found := start.FindStringIndex(text), kind.FindStringSubmatch(text); at != nil && found != nil {
			b := block{line: line + strings.Count(text[:at[0]], "\n"), kind: found[1], hook: strings.Contains(text, hooks.EventAnnotation)}
			parts := []string{"", ""}
			if written := name.FindStringSubmatch(text); written != nil {
				parts = action.Split(written[1], -1)
			}
			for i, part := range parts {
				parts[i], b.literal = regexp.QuoteMeta(part), b.literal+len(part)
			}
			b.name, _ = regexp.Compile("^" + strings.Join(parts, ".*") + "$")
			blocks = append(blocks, b)
		}
		line += strings.Count(text, "\n")
	}
	return blocks
}

// lineIn picks the block that fits an object best. Objects that fit the same blocks take them in order.
func (l Locator) lineIn(template, source string, renderedLine int) int {
	blocks, taken := blocksOf(template), map[int]int{}
	for _, o := range l.objects() {
		if o.Source != source {
			continue
		}
		_, isHook := o.Annotation(hooks.EventAnnotation)
		fit := func(b block) int {
			if b.kind != o.Kind && b.kind != "{{" {
				return 0
			}
			score := 1
			if b.name != nil && b.name.MatchString(o.DisplayName()) {
				score += 2 + 2*b.literal
			}
			if b.hook == isHook {
				score++
			}
			return score
		}
		best := slices.MaxFunc(append([]block{{}}, blocks...), func(a, b block) int {
			return cmp.Or(fit(a)-fit(b), taken[b.line]-taken[a.line])
		})
		if taken[best.line]++; o.Line == renderedLine {
			return best.line
		}
	}
	return 0
}

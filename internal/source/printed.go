package source

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/helm"
	"github.com/hookorder/hookorder/internal/manifest"
)

// Read returns the releases in a file, which may be what Helm or helmfile
// printed. Each line of manifests keeps its number.
func Read(r io.Reader, file string) ([]Release, error) {
	text, err := manifest.Decode(r)
	if err != nil {
		return nil, err
	}
	release := Release{File: file, Manifests: text}
	if stored, ok := asRecord(text); ok {
		release.Manifests, release.Name, release.Namespace = stored.Stream(), stored.Name, stored.Namespace
	} else if !release.cutReport() {
		return release.byChart(), nil
	}
	return []Release{release}, nil
}

// asRecord reads what `-o json` and `-o yaml` print.
func asRecord(text string) (record helm.Release, ok bool) {
	if !strings.HasPrefix(text, `{"name":`) && !(strings.Contains(text, "\nmanifest: ") && strings.Contains(text, "\ninfo:")) {
		return record, false
	}
	return record, yaml.Unmarshal([]byte(text), &record) == nil && record.Info.Status != ""
}

// cutReport keeps only the hooks and the manifest of what `helm get all` and --dry-run print.
func (r *Release) cutReport() bool {
	if !strings.Contains(r.Manifests, "\nMANIFEST:") {
		return false
	}
	lines := strings.Split(r.Manifests, "\n")
	is := func(heading string) func(string) bool {
		return func(line string) bool { return strings.TrimRight(line, "\r ") == heading }
	}
	ordinary := slices.IndexFunc(lines, is("MANIFEST:"))
	if ordinary < 0 {
		return false
	}
	start, end := ordinary, len(lines)
	if i := slices.IndexFunc(lines[:ordinary], is("HOOKS:")); i >= 0 {
		start = i
	}
	if i := slices.IndexFunc(lines[ordinary:], is("NOTES:")); i >= 0 {
		end = ordinary + i
	}
	for i, line := range lines[:start+1] {
		if name, ok := strings.CutPrefix(line, "NAME: "); ok && r.Name == "" {
			r.Name = strings.TrimSpace(name)
		} else if namespace, ok := strings.CutPrefix(line, "NAMESPACE: "); ok && r.Namespace == "" {
			r.Namespace = strings.TrimSpace(namespace)
		}
		lines[i] = ""
	}
	lines[ordinary] = ""
	r.Manifests = strings.Join(lines[:end], "\n") + "\n"
	return true
}

// chatter starts the lines that Helm and helmfile print between manifests.
var chatter = []string{
	"Pulled: ", "Digest: sha256:", "Templating release=", "Building dependency release=", "Adding repo ", "Pulling ",
}

// byChart splits a stream in which several top-level charts stand, as from
// `helmfile template`. The lines of the other charts are left blank in each.
func (r Release) byChart() []Release {
	type part struct {
		text  strings.Builder
		lines int
	}
	var names []string
	parts, name, heading, number := map[string]*part{}, "", "", 0
	pending := "" // the document so far, while it has only a separator and comments
	write := func(text string) {
		if parts[name] == nil {
			parts[name], names = &part{}, append(names, name)
		}
		p, count := parts[name], strings.Count(text, "\n")
		p.text.WriteString(strings.Repeat("\n", number-p.lines) + text)
		number += count
		p.lines = number
	}
	for line := range strings.Lines(r.Manifests) {
		source, named := strings.CutPrefix(line, "# Source: ")
		switch {
		case named && (pending != "" || number == 0):
			chart, _, _ := strings.Cut(strings.TrimSpace(source), "/")
			if chart != "crds" && strings.Contains(source, "/") { // as older Helms name that folder
				name = cmp.Or(heading, chart)
			}
			write(pending + line)
			pending = ""
		case strings.HasPrefix(line, "---") && strings.TrimSpace(line) == "---":
			pending += line
		case line[0] != ' ' && isChatter(line):
			if release, ok := strings.CutPrefix(line, "Templating release="); ok {
				heading, _, _ = strings.Cut(release, ",")
			}
			write(pending + "\n")
			pending = ""
		default:
			write(pending + line)
			pending = ""
		}
	}
	write(pending)
	if len(names) > 1 && names[0] == "" { // what stands before the first template belongs to it
		first := parts[names[1]]
		joined := parts[""].text.String() + first.text.String()[parts[""].lines:]
		first.text.Reset()
		first.text.WriteString(joined)
		names = names[1:]
	}
	releases := make([]Release, len(names))
	for i, name := range names {
		releases[i] = Release{File: r.File, Manifests: parts[name].text.String()}
		if len(names) > 1 {
			releases[i].Part = name
		}
	}
	return releases
}

func isChatter(line string) bool {
	return slices.ContainsFunc(chatter, func(start string) bool { return strings.HasPrefix(line, start) }) ||
		strings.HasSuffix(strings.TrimSpace(line), " has been added to your repositories")
}

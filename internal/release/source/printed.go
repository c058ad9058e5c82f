package source

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Read returns the releases in a file, which may be what Helm or helmfile
// printed. Each line of manifests keeps its number, less LinesBefore.
// Several top-level charts are several releases, unless it is to be read whole.
func Read(r io.Reader, file string, whole bool) ([]Release, error) {
	text, err := manifest.Decode(r)
	if err != nil {
		return nil, err
	}
	release := Release{File: file, Manifests: text}
	if stored, ok := asRecord(text); ok {
		release.Manifests, release.Name, release.Namespace = stored.Stream(), stored.Name, stored.Namespace
	} else if !release.cutReport() {
		return release.byChart(whole), nil
	}
	release.Recorded = true
	return []Release{release}, nil
}

// asRecord reads what `-o json` and `-o yaml` print.
func asRecord(text string) (record helm.Release, ok bool) {
	asYAML := strings.Contains(text, "\nmanifest: ") && strings.Contains(text, "\ninfo:")
	if !strings.HasPrefix(text, `{"name":`) && !asYAML {
		return record, false
	}
	return record, manifest.CheckDensity(text) == nil && yaml.Unmarshal([]byte(text), &record) == nil && record.Info.Status != ""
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

// byChart splits a stream in which several top-level charts stand, as from `helmfile template`.
// It leaves out the chatter, also of one that stays whole.
func (r Release) byChart(whole bool) []Release {
	type part struct {
		text        strings.Builder
		first, last int // how many lines of the stream come before it, and up to its end
	}
	var names []string
	parts, name, heading, number := map[string]*part{}, "", "", 0
	pending := "" // the document so far, while it has only a separator and comments
	write := func(text string) {
		p := parts[name]
		if p == nil && len(names) == 1 && names[0] == "" { // what stands before the first template belongs to it
			p, names[0] = parts[""], name
			parts[name] = p
		} else if p == nil {
			p = &part{first: number, last: number}
			parts[name], names = p, append(names, name)
		}
		// Growing doubles the room, where writing adds only a quarter.
		p.text.Grow(len(text))
		p.text.WriteString(strings.Repeat("\n", number-p.last)) // in place of another chart's lines
		p.text.WriteString(pending)
		p.text.WriteString(text)
		number += strings.Count(pending, "\n") + 1
		p.last, pending = number, ""
	}
	for line := range strings.Lines(r.Manifests) {
		source, named := strings.CutPrefix(line, "# Source: ")
		switch {
		case named && (pending != "" || number == 0):
			chart, _, _ := strings.Cut(strings.TrimSpace(source), "/")
			if !whole && chart != "crds" && strings.Contains(source, "/") { // as older Helms name that folder
				name = cmp.Or(heading, chart)
			}
			write(line)
		case strings.HasPrefix(line, "---") && strings.TrimSpace(line) == "---":
			pending += line
		case line[0] != ' ' && isChatter(line):
			if release, ok := strings.CutPrefix(line, "Templating release="); ok {
				heading, _, _ = strings.Cut(release, ",")
			}
			write("\n")
		default:
			write(line)
		}
	}
	write("")
	releases := make([]Release, len(names))
	for i, name := range names {
		releases[i] = Release{File: r.File, Manifests: parts[name].text.String(), LinesBefore: parts[name].first}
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

package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"

	tree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/postrender"
)

// A config is the settings as a file has them.
type config struct {
	settings
	Deployers list `json:"deployer"`
	Fixes     list `json:"fix"`
	HelmFlags list `json:"helm-flag"`
}

// releaseSettings add to the others, for the releases that match.
type releaseSettings struct {
	Name      string              `json:"name"`      // a glob
	Namespace string              `json:"namespace"` // likewise, or "" for any
	Fixes     list                `json:"fix"`
	Ignore    []postrender.Ignore `json:"ignore"`
}

func (r releaseSettings) validate() error {
	_, nameErr := path.Match(r.Name, "")
	_, namespaceErr := path.Match(r.Namespace, "")
	if r.Name == "" {
		return errors.New("an entry of releases has no name")
	} else if err := cmp.Or(nameErr, namespaceErr, postrender.Options{Fixes: r.Fixes, Ignore: r.Ignore}.Validate()); err != nil {
		return fmt.Errorf("releases: %s: %w", r.Name, err)
	}
	return nil
}

// forRelease adds what the config file says of one release. Finding its namespace may cost a run of Helm.
func (s settings) forRelease(name string, namespace func() string) settings {
	matches := func(glob, text string) bool {
		ok, _ := path.Match(glob, text) // the glob is valid
		return ok && text != ""
	}
	for _, r := range s.Releases {
		if matches(r.Name, name) && (r.Namespace == "" || matches(r.Namespace, namespace())) {
			s.Fixes, s.Ignore = slices.Concat(s.Fixes, r.Fixes), slices.Concat(s.Ignore, r.Ignore)
		}
	}
	return s
}

// forOwnRelease is forRelease for the release that the settings name.
func (s settings) forOwnRelease() settings {
	return s.forRelease(s.Release, func() string { return s.Namespace })
}

// maxConfig bounds what is given to a YAML parser with no limits of its own.
const maxConfig = 1 << 20

// A list is the value of a repeatable flag in the config: strings, or just one.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// split reads "a,b" as its flag does. kpt's command line can give a key only one string.
func (l list) split() []string {
	return strings.FieldsFunc(strings.Join(l, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

func readText(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := manifest.Decode(f)
	return []byte(text), err
}

func readConfig(file string) (settings, error) {
	if file == "" {
		return settings{}, nil
	}
	data, err := readText(file)
	if err != nil {
		return settings{}, fmt.Errorf("config: %w", err)
	}
	return parseConfig("config "+file, data)
}

func parseConfig(name string, data []byte) (settings, error) {
	if len(data) > maxConfig {
		return settings{}, fmt.Errorf("%s is over the limit of 1 MiB", name)
	}
	var c config
	if err := yaml.UnmarshalStrict(data, &c); err != nil {
		var root tree.Node
		_ = tree.Unmarshal(data, &root) // if it does not parse, err says why
		return settings{}, fmt.Errorf("%s: %w%s", name, cmp.Or(unknownKey(&root, reflect.TypeFor[config]()), err), manifest.LikelyCause(string(data)))
	}
	c.Options.Deployers, c.Options.Fixes, c.Options.HelmFlags = c.Deployers, c.Fixes.split(), c.HelmFlags.split()
	for _, r := range c.Releases {
		if err := r.validate(); err != nil {
			return settings{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c.settings, nil
}

// unknownKey names the first key that a type has no field for, with its line and the keys that there are.
func unknownKey(n *tree.Node, t reflect.Type) error {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if n.Kind != tree.MappingNode || t.Kind() != reflect.Struct {
		for _, item := range n.Content {
			if err := unknownKey(item, t); err != nil {
				return err
			}
		}
		return nil
	}
	types := keysOf(t)
	for entry := range slices.Chunk(n.Content, 2) {
		key := entry[0]
		if types[key.Value] == nil {
			return fmt.Errorf("line %d: unknown field %q; the keys here are %s", key.Line, key.Value, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
		} else if err := unknownKey(entry[1], types[key.Value]); err != nil {
			return err
		}
	}
	return nil
}

// keysOf returns the type of each key that a struct has in a config.
func keysOf(t reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			types[key] = field.Type
		}
	}
	return types
}

// readBaseline reads the findings of an earlier report, if one is named.
func (s *settings) readBaseline() error {
	if s.BaselineFile == "" {
		return nil
	}
	var earlier struct{ Findings []postrender.Finding }
	data, err := readText(s.BaselineFile)
	if err == nil {
		err = json.Unmarshal(data, &earlier)
	}
	if err == nil && earlier.Findings == nil {
		err = errors.New(`it has no "findings"`)
	}
	if err != nil {
		return fmt.Errorf("the baseline %s is no report of `hookorder check --format json`: %w", s.BaselineFile, err)
	}
	s.Baseline = earlier.Findings
	return nil
}

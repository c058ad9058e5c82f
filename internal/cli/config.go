package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	tree "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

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

// words are a list in which "a,b" is two, as for its flag. kpt's command line can give a key only one string.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var items list
	err := items.UnmarshalJSON(data)
	*w = strings.FieldsFunc(strings.Join(items, ","), func(r rune) bool { return r == ',' || r == ' ' })
	return err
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
	var c settings
	if err := yaml.UnmarshalStrict(data, &c); err != nil {
		var root tree.Node
		_ = tree.Unmarshal(data, &root) // if it does not parse, err says why
		return settings{}, fmt.Errorf("%s: %w%s", name, cmp.Or(misfit(&root, "the config", reflect.TypeFor[settings]()), err), manifest.LikelyCause(string(data)))
	}
	for _, r := range c.Releases {
		if err := r.validate(); err != nil {
			return settings{}, fmt.Errorf("%s: %w", name, err)
		}
	}
	return c, nil
}

// readBaseline reads the findings of an earlier report, if one is named.
func (s *settings) readBaseline() error {
	if s.BaselineFile == "" {
		return nil
	}
	var earlier struct{ Findings []engine.Finding }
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
	s.baseline = earlier.Findings
	return nil
}

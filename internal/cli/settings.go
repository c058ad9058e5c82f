package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// This file is the one place where the flags, the environment, the config file and its `releases` are merged.

const maxLogLines = 1000

// settings are the flags, and the keys of the config file.
type settings struct {
	Target       string             `json:"target"`
	Release      string             `json:"release"`
	Namespace    string             `json:"namespace"`
	HelmFlags    words              `json:"helm-flag"`
	ClientSide   bool               `json:"client-side"`
	Scope        target.Scope       `json:"scope"`
	Order        string             `json:"order"`
	Deployers    list               `json:"deployer"`
	Fixes        words              `json:"fix"`
	FailOn       check.Severity     `json:"fail-on"`
	Ignore       []check.Ignore     `json:"ignore"`
	PodSpecs     []engine.KindField `json:"podSpecs"`
	SecretMakers []engine.KindField `json:"secretMakers"`
	Releases     []releaseSettings  `json:"releases"`

	Report       string        `json:"report"`
	Format       string        `json:"format"`
	SourceRoot   string        `json:"source-root"`
	BaselineFile string        `json:"baseline"`
	LogLines     *int          `json:"log-lines"`
	FailFast     patience      `json:"fail-fast"`
	Preflight    preflightMode `json:"preflight"`
	Notes        bool          `json:"notes"`
	Repaired     bool          `json:"repaired"`

	baseline []engine.Finding
}

// releaseSettings add to the others, for the releases that match.
type releaseSettings struct {
	Name      string         `json:"name"`      // a glob
	Namespace string         `json:"namespace"` // likewise, or "" for any
	Fixes     words          `json:"fix"`
	Ignore    []check.Ignore `json:"ignore"`
}

func knownFixes() []*fix.Fix { return slices.Concat(rescue.Fixes(), fix.All()) }

// settings returns those of a command. With an error, they still name any report that is to hold it.
func (a *app) settings(cmd *cobra.Command) (settings, error) {
	config, err := readConfig(a.configFile)
	s := a.merge(cmd, config)
	return s, cmp.Or(err, s.validate())
}

// merge lays the flags over the environment, and that over a config. Lists add up.
func (a *app) merge(cmd *cobra.Command, config settings) settings {
	s, flags := config, a.flags
	s.Target = cmp.Or(flags.Target, os.Getenv("HOOKORDER_TARGET"), s.Target)
	if s.Target == engine.Auto {
		s.Target = ""
	}
	s.Release = cmp.Or(flags.Release, s.Release)
	s.Namespace = cmp.Or(flags.Namespace, s.Namespace)
	s.Scope = cmp.Or(flags.Scope, s.Scope)
	s.Order = cmp.Or(flags.Order, s.Order)
	s.FailOn = cmp.Or(flags.FailOn, s.FailOn)
	s.Preflight = cmp.Or(flags.Preflight, s.Preflight)
	s.Report = cmp.Or(flags.Report, s.Report)
	s.Format = cmp.Or(flags.Format, s.Format)
	s.SourceRoot = cmp.Or(flags.SourceRoot, s.SourceRoot)
	s.BaselineFile = cmp.Or(flags.BaselineFile, s.BaselineFile)

	s.HelmFlags = slices.Concat(s.HelmFlags, flags.HelmFlags)
	s.Deployers = slices.Concat(s.Deployers, flags.Deployers)
	s.Fixes = slices.Concat(s.Fixes, flags.Fixes)
	for _, rule := range a.ignored {
		s.Ignore = append(s.Ignore, check.Ignore{Rule: rule})
	}

	// For these, false or zero is a value too.
	given := cmd.Flags().Changed
	if given("client-side") {
		s.ClientSide = flags.ClientSide
	}
	if given("notes") {
		s.Notes = flags.Notes
	}
	if given("repaired") {
		s.Repaired = flags.Repaired
	}
	if given("log-lines") {
		s.LogLines = flags.LogLines
	}
	if given("fail-fast") {
		s.FailFast = flags.FailFast
	}
	return s
}

// options returns those for one release, with what `releases` says of it. Every command gets its options here.
// The name and the namespace are what the command knows, and count unless the user has stated others.
// Finding the namespace may cost a run of Helm.
func (s settings) options(name string, namespace func() string) engine.Options {
	name = cmp.Or(s.Release, name)
	if s.Namespace != "" {
		namespace = known(s.Namespace)
	}
	for _, r := range s.Releases {
		if r.matches(name, namespace) {
			s.Fixes = slices.Concat(s.Fixes, r.Fixes)
			s.Ignore = slices.Concat(s.Ignore, r.Ignore)
		}
	}
	fixes, _ := fix.Parse(s.Fixes, knownFixes()) // validate has passed them
	return engine.Options{
		Target: s.Target, Release: s.Release, Namespace: s.Namespace, HelmFlags: s.HelmFlags, ClientSide: s.ClientSide,
		Scope: s.Scope, Order: s.Order, Deployers: s.Deployers, Fixes: fixes,
		FailOn: s.FailOn, Ignore: s.Ignore, PodSpecs: s.PodSpecs, SecretMakers: s.SecretMakers, Baseline: s.baseline,
	}
}

// statedOptions are those of a command that knows only what the user has stated of the release.
func (s settings) statedOptions() engine.Options { return s.options("", known("")) }

func known(namespace string) func() string { return func() string { return namespace } }

func (r releaseSettings) matches(name string, namespace func() string) bool {
	matches := func(glob, text string) bool {
		ok, _ := path.Match(glob, text) // the glob is valid
		return ok && text != ""
	}
	return matches(r.Name, name) && (r.Namespace == "" || matches(r.Namespace, namespace()))
}

func (s settings) validate() error {
	_, fixErr := fix.Parse(s.Fixes, knownFixes())
	errs := []error{s.statedOptions().Validate(), fixErr}
	if lines := s.logLines(); lines < 0 || lines > maxLogLines {
		errs = append(errs, fmt.Errorf("log-lines must be from 0 to %d", maxLogLines))
	}
	return errors.Join(errs...)
}

func (r releaseSettings) validate() error {
	if r.Name == "" {
		return errors.New("an entry of releases has no name")
	}
	_, nameErr := path.Match(r.Name, "")
	_, namespaceErr := path.Match(r.Namespace, "")
	if err := cmp.Or(nameErr, namespaceErr, settings{Fixes: r.Fixes, Ignore: r.Ignore}.validate()); err != nil {
		return fmt.Errorf("releases: %s: %w", r.Name, err)
	}
	return nil
}

func (s settings) logLines() int {
	if s.LogLines == nil {
		return observe.DefaultLogLines
	}
	return *s.LogLines
}

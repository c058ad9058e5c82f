package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/private"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/internal/release/source"
)

// stdinName is the file name that stands for standard input.
const stdinName = "-"

var errNoInput = errors.New("no input: name a chart or a file, or pipe `helm template` into this command")

// inputs are the flags that say where check and plan get their releases.
type inputs struct {
	live, previous        string
	allNamespaces         bool
	preflight             bool
	forHelm               map[string]*[]string // by the flag's name
	skipSchema, plainHTTP bool
	downloads             *private.Folder // nil unless a chart is remote
	whole                 bool            // a stream of several charts is one release, as for the post-renderer
}

// The flags that are passed on to Helm.
var (
	valueFlags  = []string{"values", "set", "set-string", "set-file", "set-json"}
	renderFlags = []string{"kube-version", "api-versions"}
	fetchFlags  = []string{"version", "repo"}
)

func (a *app) inputFlags(cmd *cobra.Command, in *inputs) {
	f := cmd.Flags()
	f.StringVar(&in.live, "live", "", "read the `release` of that name or glob from the cluster; with another input, as the revision that it upgrades")
	f.BoolVarP(&in.allNamespaces, "all-namespaces", "A", false, "look for --live in every namespace")
	f.StringVar(&in.previous, "previous", "", "the `file` of the revision that the input upgrades")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("live", a.completeReleases))
	in.addChartFlags(cmd)
	maps.Copy(in.forHelm, addClusterFlags(cmd))
}

// addChartFlags adds the flags with which a chart is fetched and rendered.
func (in *inputs) addChartFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	in.forHelm = map[string]*[]string{}
	for _, name := range slices.Concat(valueFlags, renderFlags, fetchFlags) {
		in.forHelm[name] = f.StringArrayP(name, map[string]string{"values": "f"}[name], nil, "as for Helm")
	}
	f.BoolVar(&in.plainHTTP, "plain-http", false, "as for Helm")
	f.BoolVar(&in.skipSchema, "skip-schema-validation", false, "as for Helm")
}

func (in *inputs) isChart(arg string) bool { return source.IsChart(arg) || in.isRemote(arg) }

// isRemote reports whether an argument names a chart in a registry or a repository.
func (in *inputs) isRemote(arg string) bool {
	_, err := os.Stat(arg)
	isFile := slices.Contains([]string{".yaml", ".yml", ".json", ".txt"}, filepath.Ext(arg))
	return err != nil && arg != stdinName && !isFile && (len(in.given("repo")) > 0 || strings.Contains(arg, "://") || regexp.MustCompile(`^\w[^/]*/[^/.]+$`).MatchString(arg))
}

// fetch returns the path of a chart, which it first downloads into a new folder within another if that is needed.
func (in *inputs) fetch(ctx context.Context, base helm.Command, chart, within string) (string, error) {
	if !in.isRemote(chart) {
		return chart, nil
	}
	folder, err := os.MkdirTemp(within, "")
	if err != nil {
		return "", err
	}
	command := base.Aside(in.given(fetchFlags...)...)
	if in.plainHTTP {
		command = command.With("plain-http", "true")
	}
	archive, err := command.Pull(ctx, chart, folder)
	if err != nil {
		return "", fmt.Errorf("%s is no file or folder, and cannot be fetched: %s", helm.Redacted(chart), mask.URLs(err.Error()))
	}
	return archive, nil
}

// given returns those of the flags for Helm that the user gave, as arguments.
func (in *inputs) given(names ...string) []string {
	var args []string
	for _, name := range names {
		for _, value := range *cmp.Or(in.forHelm[name], new([]string)) {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

// loaders returns a loader for each release among the arguments, and what must be called when they have run.
func (a *app) loaders(ctx context.Context, in *inputs, s settings, args []string) (loaders []source.Loader, done func(), err error) {
	done = func() {}
	charts := slices.ContainsFunc(args, in.isChart)
	switch {
	case !charts && len(in.given(slices.Concat(valueFlags, renderFlags)...)) > 0:
		return nil, done, errors.New("values are for a chart's folder or archive, and the input is rendered already")
	case in.preflight && (in.live == "" || !charts):
		return nil, done, errPreflightNeeds
	case in.live == "" && in.allNamespaces:
		return nil, done, errors.New("-A needs --live, such as --live '*'")
	case in.live != "" && in.previous != "" && len(args) > 0:
		return nil, done, errors.New("--live and --previous both name the previous revision")
	}
	cluster := source.Cluster{AllNamespaces: in.allNamespaces}
	if charts || in.live != "" {
		if cluster.Helm, err = in.helm(s.Namespace); err != nil {
			return nil, done, err
		}
	}
	previous, err := a.previous(ctx, in, cluster, len(args) > 0)
	if err != nil {
		return nil, done, err
	}
	var renderer source.Renderer
	if charts {
		if renderer, err = a.renderer(in, cluster.Helm, s, previous); err != nil {
			return nil, done, err
		}
	}
	if len(args) == 0 && in.live != "" {
		loaders, err = cluster.Releases(ctx, in.live)
	} else if len(args) == 0 {
		args = []string{stdinName}
	}
	if slices.ContainsFunc(args, in.isRemote) {
		if in.downloads, err = private.Anywhere(standin.FolderPrefix); err != nil {
			return nil, done, err
		}
		done = func() { _ = in.downloads.Remove() }
	}
	for _, arg := range args {
		loaders = append(loaders, a.loadersOf(ctx, in, arg, renderer)...)
	}
	for i, load := range loaders {
		loaders[i] = func(ctx context.Context) (source.Release, error) {
			r, err := load(ctx)
			if previous != nil {
				r.Previous, r.Name, r.Namespace = previous, cmp.Or(r.Name, previous.Name), cmp.Or(r.Namespace, previous.Namespace)
			}
			return r, err
		}
	}
	return loaders, done, err
}

func (in *inputs) helm(namespace string) (helm.Command, error) {
	program, err := helm.Find()
	command := helm.Parse(program, in.given(helm.ClusterFlags()...))
	if namespace != "" {
		command = command.With("namespace", namespace)
	}
	return command, err
}

// previous returns the revision that the inputs upgrade, or nil.
func (a *app) previous(ctx context.Context, in *inputs, cluster source.Cluster, hasInput bool) (*source.Release, error) {
	switch {
	case in.previous != "":
		releases, err := a.read(in, in.previous)
		if err == nil && len(releases) > 1 {
			err = fmt.Errorf("--previous %s holds %d releases", in.previous, len(releases))
		}
		if err != nil {
			return nil, err
		}
		return &releases[0], nil
	case in.live != "" && hasInput && !cluster.NamesOne(in.live):
		return nil, errors.New("with another input, --live must name one release")
	case in.live != "" && hasInput:
		return cluster.Installed(ctx, in.live)
	}
	return nil, nil
}

func (a *app) renderer(in *inputs, base helm.Command, s settings, previous *source.Release) (source.Renderer, error) {
	r := source.Renderer{Name: s.Release, Values: *in.forHelm["values"], HasValues: len(in.given(valueFlags...)) > 0 || in.preflight}
	r.Template = base.Aside(append([]string{"template"}, in.given(slices.Concat(valueFlags, renderFlags)...)...)...)
	if in.skipSchema {
		r.Template = r.Template.With("skip-schema-validation", "true")
	}
	if previous != nil {
		r.Name, r.Template = cmp.Or(r.Name, previous.Name), r.Template.With("is-upgrade", "true")
		if namespace := cmp.Or(s.Namespace, previous.Namespace); namespace != "" {
			r.Template = r.Template.With("namespace", namespace)
		}
	}
	if in.live != "" { // so that the chart finds the passwords that it has generated
		if abilities, _ := base.Abilities(); abilities.DryRunsOnServer {
			r.Template = r.Template.With("dry-run", "server")
		}
	}
	var err error
	r.Template, err = r.Template.Repeatable(a.stdin)
	return r, err
}

// loadersOf returns the loaders for one argument. If that cannot be read, its one loader says so.
func (a *app) loadersOf(ctx context.Context, in *inputs, arg string, renderer source.Renderer) []source.Loader {
	var loaders []source.Loader
	var err error
	if path := arg; in.isChart(arg) {
		if in.isRemote(arg) {
			path, err = in.fetch(ctx, renderer.Template, arg, in.downloads.Path)
		}
		if renderer.Origin = helm.Redacted(arg); err == nil && source.IsLibrary(path) {
			a.say("skipping " + arg + ", a library chart")
		} else if err == nil {
			loaders, err = renderer.Chart(path)
		}
	} else {
		var releases []source.Release
		releases, err = a.read(in, arg)
		for _, r := range releases {
			loaders = append(loaders, func(context.Context) (source.Release, error) { return r, nil })
		}
	}
	if err != nil {
		return []source.Loader{func(context.Context) (source.Release, error) { return source.Release{}, err }}
	}
	return loaders
}

func (a *app) read(in *inputs, name string) ([]source.Release, error) {
	if name == stdinName {
		if isTerminal(a.stdin) {
			return nil, errNoInput
		}
		return source.Read(a.stdin, "", in.whole)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	releases, err := source.Read(file, name, in.whole)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return releases, err
}

// optionsFor completes the options with what an input says about itself.
func (s settings) optionsFor(r source.Release) engine.Options {
	s.Release, s.Namespace = cmp.Or(s.Release, r.Name), cmp.Or(s.Namespace, r.Namespace)
	if r.Stored != nil {
		s.Release, s.Namespace = r.Name, r.Namespace
	}
	o := s.statedOptions()
	if r.Previous != nil {
		o.Previous = &engine.Revision{Manifests: r.Previous.Manifests, MayLackHooks: !r.Previous.Recorded}
		o.HelmFlags = append(slices.Clip(o.HelmFlags), engine.IsUpgrade)
	}
	return o
}

// named puts the input's name before an error in it.
func named(r source.Release, err error) error {
	if err == nil || r.Label() == "" || isFindings(err) {
		return err
	}
	return fmt.Errorf("%s: %w", r.Label(), err)
}

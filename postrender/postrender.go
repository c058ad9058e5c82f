// Package postrender is hookorder as a library: a Helm post-renderer that has
// RBAC and ServiceAccounts installed ahead of the Jobs and workloads that use them.
//
// It never looks at the process or its environment. Whatever is not in
// [Options] is unknown to it.
package postrender

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/postrender"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/internal/repair/restore"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// A Renderer is a post-renderer for the SDK of Helm 3 or Helm 4. The zero
// Renderer is ready to use, and a Renderer may be used concurrently.
type Renderer struct {
	Options Options
}

var _ helm.PostRenderer = Renderer{}

// Run implements Helm's PostRenderer.
func (r Renderer) Run(renderedManifests *bytes.Buffer) (*bytes.Buffer, error) {
	result, err := r.Render(bytes.NewReader(renderedManifests.Bytes()))
	if err != nil {
		return nil, err
	}
	return bytes.NewBufferString(result.Manifests()), nil
}

// Render repairs a release, and judges what it wrote. If findings reach
// [Options.FailOn], it returns a [*FindingsError] along with a result that has
// them and no manifests.
func (r Renderer) Render(manifests io.Reader) (*Result, error) {
	options, stream, err := r.read(manifests)
	if err != nil {
		return nil, err
	}
	if !options.Reach.Early { // `hookorder helm` has put back what Helm drops
		if err := restore.Vet(stream); err != nil {
			return nil, err
		}
	}
	if options.Target.Name == "" {
		options.Target, _ = target.Named(string(cmp.Or(r.Options.Fallback, TargetOrder)))
		if stream.FromHelm4() {
			options.Target = target.Helm4
		}
	}
	release, err := repair.Run(stream, options)
	if err != nil {
		return nil, err
	}
	out, err := stream.Text()
	if err != nil {
		return nil, err
	}
	if empty := options.Target.Empty; empty != "" && len(stream.Objects) == 0 && strings.TrimSpace(strings.Join(out, "")) == "" {
		out = []string{empty}
	}
	written := release.Timeline()
	installed, err := options.Target.Timeline(written)
	if err != nil {
		return nil, err
	}
	result, err := r.judge(written, options, stream.FromHelm4(), true)
	if err != nil {
		return nil, err
	}
	result.addOutcome(release.Outcome)
	result.Warnings = append(r.Options.unused(options), result.Warnings...)
	result.addPhases(installed)
	if err := result.gate(r.Options.FailOn); err != nil {
		return result, err
	}
	result.manifests = out
	return result, nil
}

// ErrNoObjects is what [Renderer.Check] returns for input with no objects.
var ErrNoObjects = errors.New("no objects to check: did `helm template` fail?")

// Check judges a release as it stands, as Helm would install it. If findings
// reach [Options.FailOn], it returns a [*FindingsError] along with the result.
func (r Renderer) Check(manifests io.Reader) (*Result, error) {
	options, stream, err := r.read(manifests)
	if err != nil {
		return nil, err
	}
	if len(stream.Objects) == 0 {
		return nil, ErrNoObjects
	}
	result, err := r.judge(timeline.NewHelm(stream.Objects, options.Graph), options, stream.FromHelm4(), false)
	if err != nil {
		return nil, err
	}
	result.Warnings = r.Options.unusedByCheck(options)
	return result, result.gate(r.Options.FailOn)
}

func (r Renderer) read(manifests io.Reader) (repair.Options, *manifest.Stream, error) {
	options, err := r.Options.compile()
	if err != nil {
		return options, nil, err
	}
	stream, err := manifest.Read(manifests)
	return options, stream, err
}

func (r Renderer) judge(release *timeline.Helm, options repair.Options, fromHelm4, repaired bool) (*Result, error) {
	checks := check.Options{
		Options: options.Graph, Release: r.Options.Release, Installer: cmp.Or(options.Target.Judge, check.Helm), Ignore: r.Options.ignores(),
		Upgrade: slices.Contains(r.Options.HelmFlags, HelmIsUpgrade), HooksHidden: repaired && options.Target.Name == string(TargetOrder) && release.Hookless(),
		ServerSide: (fromHelm4 || options.Target.Name == target.Helm4.Name) && !options.Reach.ClientSide,
		Copied:     repaired && options.Target.Support.Helm,
		Early:      options.Reach.Early, EarlyDatabase: options.Reach.Early && options.Reach.EarlyDatabase,
	}
	if options.Reach.Early {
		checks.Cured = r.Options.Fixes
	}
	if r.Options.Route == repair.UnderArgoCD {
		checks.Installer = check.ArgoCD
	}
	if r.Options.Previous != nil {
		previous, err := manifest.Read(strings.NewReader(*r.Options.Previous))
		if err != nil {
			return nil, fmt.Errorf("the previous revision: %w", err)
		}
		release = release.After(timeline.NewHelm(previous.Objects, options.Graph))
	}
	verdict := check.Run(release, checks)
	result := newResult(Target(options.Target.Name), verdict)
	result.Findings = withoutBaseline(result.Findings, r.Options.Baseline)
	if !repaired {
		result.Hookless = !slices.ContainsFunc(release.Nodes, func(n *graph.Node) bool {
			_, argoHook := n.Annotation(timeline.ArgoHookAnnotation)
			return argoHook || !release.Ordinary(n)
		})
		for _, ignore := range verdict.Unused {
			result.UnusedIgnores = append(result.UnusedIgnores, ignore.String())
		}
	}
	return result, nil
}

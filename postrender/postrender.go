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
	"io"
	"strings"

	helm "helm.sh/helm/v3/pkg/postrender"

	"github.com/hookorder/hookorder/internal/check"
	"github.com/hookorder/hookorder/internal/manifest"
	"github.com/hookorder/hookorder/internal/plan"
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
	if options.Target == "" {
		options.Target = plan.Target(cmp.Or(r.Options.Fallback, TargetOrder))
		if stream.FromHelm4() {
			options.Target = plan.Helm4
		}
	}
	outcome, err := plan.Apply(stream, options)
	if err != nil {
		return nil, err
	}
	out, err := stream.Text()
	if err != nil {
		return nil, err
	}
	if options.Target == plan.Helm4 && len(stream.Objects) == 0 && strings.TrimSpace(strings.Join(out, "")) == "" {
		out = []string{"# This release has no objects.\n"} // Helm 4 takes no output for a failure
	}
	result := r.judge(stream, options)
	result.addOutcome(outcome)
	if err := result.gate(r.Options.FailOn); err != nil {
		return result, err
	}
	result.manifests = out
	return result, nil
}

// Check judges a release as it stands, as Helm would install it. If findings
// reach [Options.FailOn], it returns a [*FindingsError] along with the result.
func (r Renderer) Check(manifests io.Reader) (*Result, error) {
	options, stream, err := r.read(manifests)
	if err != nil {
		return nil, err
	}
	if len(stream.Objects) == 0 {
		return nil, errors.New("no objects to check: did `helm template` fail?")
	}
	result := r.judge(stream, options)
	return result, result.gate(r.Options.FailOn)
}

func (r Renderer) read(manifests io.Reader) (plan.Options, *manifest.Stream, error) {
	options, err := r.Options.compile()
	if err != nil {
		return options, nil, err
	}
	stream, err := manifest.Read(manifests)
	return options, stream, err
}

func (r Renderer) judge(stream *manifest.Stream, options plan.Options) *Result {
	checks := check.Options{Options: options.Options, Marketplace: options.Target == plan.Marketplace}
	for _, ignore := range r.Options.Ignore {
		checks.Ignore = append(checks.Ignore, check.Ignore(ignore))
	}
	return newResult(Target(options.Target), check.Run(stream.Objects, checks))
}

// Package postrender is hookorder as a library: a Helm post-renderer that has
// RBAC and ServiceAccounts installed ahead of the Jobs and workloads that use them.
//
// It never looks at the process or its environment. Whatever is not in
// [Options] is unknown to it.
package postrender

import (
	"bytes"
	"errors"
	"io"

	helm "helm.sh/helm/v3/pkg/postrender"

	"github.com/hookorder/hookorder/internal/engine"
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
	return r.run(engine.Render, manifests)
}

// ErrNoObjects is what [Renderer.Check] returns for input with no objects.
var ErrNoObjects = engine.ErrNoObjects

// Check judges a release as it stands, as Helm would install it. If findings
// reach [Options.FailOn], it returns a [*FindingsError] along with the result.
func (r Renderer) Check(manifests io.Reader) (*Result, error) {
	return r.run(engine.Check, manifests)
}

func (r Renderer) run(job func(engine.Options, io.Reader) (*engine.Result, error), manifests io.Reader) (*Result, error) {
	options, err := r.Options.forEngine()
	if err != nil {
		return nil, err
	}
	result, err := job(options, manifests)
	if result == nil {
		return nil, err
	}
	if failed, ok := errors.AsType[*engine.FindingsError](err); ok {
		err = &FindingsError{publicFindings(failed.Findings)}
	}
	return publicResult(result), err
}

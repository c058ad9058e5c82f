// Package engine takes one release from manifests to a result: it reads, repairs and judges.
// The commands, `hookorder helm` and the public library are all built on it.
//
// It never looks at the process or its environment.
package engine

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/internal/repair/restore"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// Render repairs a release, and judges what it wrote. If findings reach
// [Options.FailOn], it returns a [*FindingsError] along with a result that has
// them and no manifests.
func Render(o Options, manifests io.Reader) (*Result, error) {
	stream, err := o.read(manifests)
	if err != nil {
		return nil, err
	}
	if o.Route != installer.StandIn { // which has put back what Helm drops
		if err := restore.Vet(stream); err != nil {
			return nil, err
		}
	}
	chosen := o.target(stream)
	installs := o.installer(chosen, stream)
	release, err := repair.Run(stream, o.forRepair(chosen, installs))
	if err != nil {
		return nil, err
	}
	out, err := write(stream, chosen)
	if err != nil {
		return nil, err
	}
	written := release.Timeline()
	installed, err := chosen.Timeline(written)
	if err != nil {
		return nil, err
	}
	checks := o.forCheck(installs)
	checks.Repaired = true
	result, _, err := o.judge(written, checks)
	if err != nil {
		return nil, err
	}
	result.Target = chosen.Name
	result.Changes = changesOf(release.Outcome)
	result.Phases = phasesOf(installed)
	result.Warnings = append(o.unused(chosen, installs), release.Warnings...)
	if err := result.gate(o.FailOn); err != nil {
		return result, err
	}
	result.manifests = out
	return result, nil
}

// ErrNoObjects is what [Check] returns for input with no objects.
var ErrNoObjects = errors.New("no objects to check: did `helm template` fail?")

// Check judges a release as it stands. If findings reach [Options.FailOn],
// it returns a [*FindingsError] along with the result.
func Check(o Options, manifests io.Reader) (*Result, error) {
	stream, err := o.read(manifests)
	if err != nil {
		return nil, err
	}
	if len(stream.Objects) == 0 {
		return nil, ErrNoObjects
	}
	stated, _ := target.Named(o.Target) // with none, the installer is Helm
	release := timeline.NewHelm(stream.Objects, o.Graph())
	result, verdict, err := o.judge(release, o.forCheck(o.installer(stated, stream)))
	if err != nil {
		return nil, err
	}
	result.Target = stated.Name
	result.Warnings = o.unusedByCheck()
	result.Hookless = release.Hookless() && !slices.ContainsFunc(release.Nodes, isArgoHook)
	for _, ignore := range verdict.Unused {
		result.UnusedIgnores = append(result.UnusedIgnores, ignore.String())
	}
	return result, result.gate(o.FailOn)
}

func (o Options) read(manifests io.Reader) (*manifest.Stream, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	return manifest.Read(manifests)
}

// write returns the stream's text, in pieces.
func write(stream *manifest.Stream, t target.Target) ([]string, error) {
	pieces, err := stream.Text()
	if t.Empty != "" && len(stream.Objects) == 0 && strings.TrimSpace(strings.Join(pieces, "")) == "" {
		pieces = []string{t.Empty}
	}
	return pieces, err
}

// judge runs the rules, on an upgrade if the previous revision is known.
func (o Options) judge(release *timeline.Helm, checks check.Options) (*Result, check.Verdict, error) {
	result := &Result{}
	if o.Previous != nil {
		stream, err := manifest.Read(strings.NewReader(o.Previous.Manifests))
		if err != nil {
			return nil, check.Verdict{}, fmt.Errorf("the previous revision: %w", err)
		}
		previous := timeline.NewHelm(stream.Objects, o.Graph())
		previous.HooksUnknown = o.Previous.MayLackHooks && previous.Hookless()
		result.PreviousHooksUnknown = previous.HooksUnknown && !release.Hookless()
		release = release.After(previous)
	}
	verdict := check.Run(release, checks)
	result.Findings = withoutBaseline(findingsOf(verdict), o.Baseline)
	result.Skipped = verdict.Skipped
	return result, verdict, nil
}

func isArgoHook(n *graph.Node) bool {
	_, is := n.Annotation(timeline.ArgoHookAnnotation)
	return is
}

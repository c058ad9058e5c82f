// Package plan knows what exists at each moment of a release's life, and edits
// the release so that every pod finds what it needs. There is a file for each
// target and for each fix.
package plan

import (
	"fmt"

	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// The annotations that hookorder reads and writes.
const (
	SkipAnnotation        = "hookorder/skip"
	DeployerAnnotation    = "hookorder/deployer"
	CopyAnnotation        = "hookorder/copy"
	StageAnnotation       = "hookorder/stage"
	WaitAnnotation        = "hookorder/wait"
	DeleteAfterAnnotation = "hookorder/delete-after"
)

// A Target is the installer that the output is for.
type Target string

// The targets.
const (
	Annotate    Target = "annotate"
	Helm4       Target = "helm4"
	Order       Target = "order"
	Marketplace Target = "marketplace"
)

// Options say what to do.
type Options struct {
	graph.Options
	Target     Target
	Release    string // "" if unknown
	NeededOnly bool   // bring forward only what a hook pod needs
	ClientSide bool   // the installer cannot take over an object that exists
	Deployers  []string
	Fixes      Fixes
}

// Fixes are the repairs that are made only on request.
type Fixes struct {
	DefaultAccount   bool
	SubjectNamespace bool
	FreshConfig      bool
	Finalizers       []string // as RESOURCE.GROUP
}

// A Change is one thing that was done to the release.
type Change struct {
	Action string
	Object *manifest.Object
	Detail string
	Cause  graph.Ref // the reference that called for it, if one did
}

// An Outcome tells what [Apply] did.
type Outcome struct {
	Changes  []Change
	Warnings []string // what was left out, or asked for and not done
}

// A planner edits one release: the stream, or what a wrapper holds.
type planner struct {
	*Timeline // of the objects as they were at the last survey
	*Outcome
	options Options
	objects *[]*manifest.Object
}

// Apply edits the stream for the target.
func Apply(stream *manifest.Stream, options Options) (*Outcome, error) {
	p := &planner{Outcome: &Outcome{}, options: options, objects: &stream.Objects}
	p.fix()
	deployers, err := p.makeDeployers()
	if err != nil {
		return nil, err
	}
	p.renameConfig(deployers)

	p.survey()
	switch options.Target {
	case Annotate:
		p.annotate()
	case Helm4:
		p.helm4()
	case Order:
		p.order()
	case Marketplace:
		err = p.marketplace()
	}
	if err != nil {
		return nil, err
	}
	p.orderItems(stream.Objects, options.Options)
	return p.Outcome, p.vetDeployers(deployers)
}

// survey rebuilds the timeline, after edits to references or to the list of objects.
func (p *planner) survey() { p.Timeline = NewTimeline(*p.objects, p.options.Options) }

// fix makes the fixes that have nothing to do with hooks, in the release and in
// each wrapper.
func (p *planner) fix() {
	releases := []*planner{p}
	for _, wrapper := range graph.Wrapped(*p.objects) {
		if !skipped(wrapper) {
			options := Options{Options: p.options.Elsewhere(), Target: Order}
			releases = append(releases, &planner{Outcome: p.Outcome, options: options, objects: &wrapper.Items})
		}
	}
	fixes := p.options.Fixes
	for _, r := range releases {
		if fixes.SubjectNamespace {
			r.fixSubjects()
		}
		if fixes.DefaultAccount {
			r.fixDefaultAccounts()
		}
	}
	for _, resource := range fixes.Finalizers {
		found := false
		for _, r := range releases {
			found = r.fixFinalizers(resource) || found
		}
		if !found {
			p.warn("--fix finalizers=%s: no role here may update that resource", resource)
		}
	}
}

func (p *planner) add(o *manifest.Object) { *p.objects = append(*p.objects, o) }

func (p *planner) record(action string, o *manifest.Object, cause graph.Ref, detail string) {
	p.Changes = append(p.Changes, Change{action, o, detail, cause})
}

func (p *planner) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func skipped(o *manifest.Object) bool { return o.Flagged(SkipAnnotation) }

// leftAlone reports whether the user has exempted the object, or its List.
func leftAlone(n *graph.Node) bool { return skipped(n.Object) || n.List != nil && skipped(n.List) }

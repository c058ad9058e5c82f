// Package preflight asks the API server whether it would accept a deploy, before any of it happens. Each request
// is the one that Helm would send, as a dry run, so none of the server's rules is copied here. It writes nothing.
//
// A good deploy that is stopped is the worst result. So an answer is an error only if nothing that comes earlier in the
// deploy could change it, and in doubt it is a warning. There is a file for each rule.
package preflight

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

const (
	// Patience is how long all the questions may take.
	Patience = 10 * time.Second
	// MostOpen is how many of them are asked at once.
	MostOpen = 16
)

// A Deploy is a command of Helm that has changed nothing yet.
type Deploy struct {
	*rescue.Run
	// Planned is what the rescues will do before Helm goes on.
	Planned []journal.Action
	// Chart is nil for a rollback and an uninstall.
	Chart Chart
	Mask  *mask.Mask
	// AsLastInstaller asks as whatever has deployed the release so far, such as Terraform or Flux, and not as this Helm.
	AsLastInstaller bool
}

// A Chart tells what the manifests do not. The result of each method is empty if it cannot tell.
type Chart interface {
	// Record returns what Helm is about to store.
	Record() helm.Release
	// RenderAgain returns another rendering, with other random values.
	RenderAgain(context.Context) *timeline.Helm
	// CRDs returns the objects of the folders crds/.
	CRDs(context.Context) []*graph.Node
}

// A Verdict is what the API server has answered.
type Verdict struct {
	Findings []check.Finding
	// Unchecked has a line for each reason why something could not be asked.
	Unchecked []string
	// Changes has a line for each object that Helm would create, change or delete.
	Changes []string
	// AllNew is set if the cluster is known to have none of the ordinary objects.
	AllNew bool
}

// An inquiry is one preflight under way.
type inquiry struct {
	Deploy
	ctx context.Context
	// base is the revision that Helm compares the new one with. It is nil for an install.
	base   *record.Revision
	method method
	steps  []*step
	byKey  map[graph.Key][]*step
	// changing are the steps that change something, by their type.
	changing map[graph.Type][]*step
	// rescued are the objects that a rescue changes first.
	rescued map[kube.Ref]bool

	crds          func() []*graph.Node
	renderedAgain [2]func() *timeline.Helm
	mayGainRights func() bool
	reviews       sync.Map // from a review to the function that asks it
}

// stepRules judge one step each. They may ask more.
var stepRules = []func(*inquiry, *step) []check.Finding{
	(*inquiry).removedAPI,
	(*inquiry).foreignObject,
	(*inquiry).fieldConflicts,
	(*inquiry).refusedRequest,
	(*inquiry).droppedFields,
	(*inquiry).refusedPod,
	(*inquiry).missingReferences,
	(*inquiry).deletesData,
	(*inquiry).regeneratedSecret,
}

// releaseRules judge the deploy as a whole.
var releaseRules = []func(*inquiry) []check.Finding{
	(*inquiry).removedAPIsOfRecord,
	(*inquiry).recordTooLarge,
	(*inquiry).staleCRDs,
	(*inquiry).failedTarget,
	(*inquiry).outlivingChanges,
}

// Ask returns the verdict on a deploy.
func Ask(ctx context.Context, d Deploy) Verdict {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	q, err := newInquiry(ctx, d)
	if err != nil {
		return Verdict{Unchecked: []string{"the deploy, since its last revision cannot be read: " + err.Error()}}
	}

	kube.SideBySide(q.steps, MostOpen, func(_ int, s *step) { q.ask(s) })
	q.noteChanges()
	kube.SideBySide(q.steps, MostOpen, func(_ int, s *step) { q.judge(s) })

	var findings []check.Finding
	for _, s := range q.steps {
		findings = append(findings, s.findings...)
	}
	for _, rule := range releaseRules {
		findings = append(findings, rule(q)...)
	}
	findings = slices.DeleteFunc(findings, func(f check.Finding) bool { return q.Ignores(f.Rule, f.Object) })
	mayExist := func(s *step) bool { return s.deed == writes && !s.isAbsent }
	return Verdict{Findings: merged(findings), Unchecked: q.unchecked(), Changes: q.changes(), AllNew: !slices.ContainsFunc(q.steps, mayExist)}
}

func newInquiry(ctx context.Context, d Deploy) (*inquiry, error) {
	q := &inquiry{Deploy: d, ctx: ctx, rescued: journal.Changed(d.Planned)}
	q.mayGainRights = sync.OnceValue(q.installerMayGainRights)
	q.crds = sync.OnceValue(func() []*graph.Node { return q.Chart.CRDs(ctx) })
	for i := range q.renderedAgain {
		q.renderedAgain[i] = sync.OnceValue(func() *timeline.Helm { return q.Chart.RenderAgain(ctx) })
	}
	var err error
	if q.base, err = q.loadBase(); err != nil {
		return nil, err
	}
	q.method = q.chooseMethod()
	return q, q.planSteps()
}

func (q *inquiry) judge(s *step) {
	for _, rule := range stepRules {
		s.findings = append(s.findings, rule(q, s)...)
	}
}

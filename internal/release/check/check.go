// Package check names the faults of a release, as Helm would install it. It
// changes nothing. There is a file for each rule.
package check

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A Severity says how bad a finding is.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the release fails, or cannot work
	Warning Severity = "warning" // it fails under some conditions, or leaves something behind
	Note    Severity = "note"    // worth knowing; may be intended
)

// Severities lists them, the gravest first.
func Severities() []Severity { return []Severity{Error, Warning, Note} }

// Reaches reports whether a severity is at least as grave as another. None reaches what is no severity.
func (s Severity) Reaches(least Severity) bool {
	rank := slices.Index(Severities(), s)
	return 0 <= rank && rank <= slices.Index(Severities(), least)
}

// A Rule is one kind of fault.
type Rule struct {
	Name     string
	Severity Severity // of its findings, unless one says otherwise
	Summary  string
	Help     string // why it matters, and the usual cure

	aboutHelm bool // so it applies neither to what a wrapper holds nor, as it stands, to Argo CD
	run       func(*pass)
	argoCD    func(*pass) // in place of run, where Argo CD differs
}

// Rules lists every rule.
func Rules() []Rule { return slices.Concat(OfflineRules(), ClusterRules()) }

// OfflineRules lists those that need only the manifests.
func OfflineRules() []Rule {
	return []Rule{
		lateDependency, missingKey, duplicateObject, subjectNamespace, unknownKind,
		hookAnnotation, lateService, recreatedAccount, lastingHook, leftoverHook, waitDeadlock, earlyWebhook, missingRight, dependencyCycle,
		staleConfig, missingFinalizers, defaultAccount, missingReference, immutableJob, stuckHook, stuckFinalizer, unknownVerb,
	}
}

// Options say how to judge.
type Options struct {
	graph.Options
	Release string // "" if unknown
	// Installer is what will install the release.
	Installer installer.Installer
	// Repaired is set if the release is hookorder's own output.
	Repaired bool
	// Cured names the rules whose faults the deploy deals with as they come.
	Cured  []string
	Ignore []Ignore
}

// families has the rules of order of each family of installers.
var families = map[installer.Family]family{
	installer.LikeHelm:        helm{},
	installer.LikeArgoCD:      argoCD{},
	installer.LikeMarketplace: marketplace{},
}

// A family is how some installers order a release. Each has a file, which holds what only it does, and its cures.
type family interface {
	// timeline tells what it does with a chart.
	timeline(chart *timeline.Helm) timeline.Timeline
	// version returns how a rule is run for it.
	version(Rule) func(*pass)
	// whyLate tells why a need is not met in time.
	whyLate(p *pass, need timeline.Need) string
	// whenLate tells when a pod runs, against what it needs. If that says all of whyLate, plain is set.
	whenLate(p *pass, need timeline.Need) (when string, plain bool)
	// cureLate tells what to do about all the late needs of one pod in one phase.
	cureLate(p *pass, needs []timeline.Need) *cure.Cure
	// hang tells what a user sees when a pod cannot start.
	hang(timeline.Need) string
	// refusals reports what it will not accept of an object.
	refusals(p *pass, n *graph.Node)
	// refusesRepeats reports whether it fails on an object that it has just created.
	refusesRepeats(installer.Installer) bool
	// providesAccounts reports whether it creates accounts that are not in the chart.
	providesAccounts() bool
}

// A Verdict is what [Run] found.
type Verdict struct {
	Findings []Finding // the gravest first, then in the order of the input
	Skipped  []string  // rules that could not judge everything without a namespace
	Unused   []Ignore  // that silenced nothing
}

// A pass is one rule's look at one release.
type pass struct {
	*timeline.Helm                   // the chart as it is written
	timeline       timeline.Timeline // what the installer does with it
	family         family
	options        Options
	rule           Rule
	verdict        *Verdict
	// earlyUsers has a hook that needs an object while no ordinary one exists. It is built on demand.
	earlyUsers   map[*graph.Node]*graph.Node
	hookBindings map[*graph.Node][]*graph.Node // by account; likewise
}

// Run applies every offline rule to the release, and to what each wrapper holds.
func Run(release *timeline.Helm, options Options) Verdict {
	verdict := Verdict{Unused: slices.Clone(options.Ignore)}
	family := families[options.Installer.Family]
	judge := func(chart *timeline.Helm, wrapped bool) {
		installed := family.timeline(chart)
		for _, rule := range OfflineRules() {
			if !wrapped || !rule.aboutHelm {
				family.version(rule)(&pass{Helm: chart, timeline: installed, family: family, options: options, rule: rule, verdict: &verdict})
			}
		}
	}
	judge(release, false)
	for _, wrapper := range graph.Wrapped(release.Documents) {
		judge(timeline.NewHelm(wrapper.Items, options.Elsewhere()), true)
	}
	gravity := map[Severity]int{Error: 0, Warning: 1, Note: 2}
	slices.SortStableFunc(verdict.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(gravity[a.Severity], gravity[b.Severity]), cmp.Compare(a.Object.Line, b.Object.Line))
	})
	return verdict
}

// can reports whether the installer has an ability.
func (p *pass) can(ability installer.Ability) bool { return p.options.Installer.Can(ability) }

// cured reports whether the deploy deals with this rule's faults.
func (p *pass) cured() bool { return slices.Contains(p.options.Cured, p.rule.Name) }

func (p *pass) report(f Finding) {
	if p.ignores(f.Object) || f.Related != nil && p.ignores(f.Related) {
		return
	}
	f.Rule, f.Severity = p.rule.Name, cmp.Or(f.Severity, p.rule.Severity)
	p.verdict.Findings = append(p.verdict.Findings, f)
}

// originals returns the objects that are not hookorder's copies, which would
// only repeat their originals' faults.
func (p *pass) originals() []*graph.Node {
	return slices.DeleteFunc(slices.Clone(p.Nodes), timeline.IsCopy)
}

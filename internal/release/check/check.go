// Package check names the faults of a release, as Helm would install it. It
// changes nothing. There is a file for each rule.
package check

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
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

// A Rule is one kind of fault.
type Rule struct {
	Name     string
	Severity Severity // of its findings, unless one says otherwise
	Summary  string
	Help     string // why it matters, and the usual cure

	aboutHelm bool // so it does not apply to what a wrapper holds
	run       func(*pass)
}

// Rules lists every rule.
func Rules() []Rule {
	return []Rule{
		lateDependency, subjectNamespace, unknownKind,
		hookAnnotation, lateService, recreatedAccount, lastingHook, leftoverHook, waitDeadlock, earlyWebhook, missingRight,
		staleConfig, missingFinalizers, defaultAccount, missingReference, immutableJob, stuckHook, stuckFinalizer, unknownVerb,
	}
}

// A Finding is one fault.
type Finding struct {
	Rule     string
	Severity Severity
	Object   *graph.Node
	Field    manifest.Path
	Message  string // goes on from the object's name: what is wrong, and what will happen
	Fix      string

	other *graph.Node // the message's second object, on which an ignore counts too
}

// Options say how to judge.
type Options struct {
	graph.Options
	Release string // "" if unknown
	// Copied is set if hookorder has added what copies it can, so that they are no cure.
	Copied bool
	// Early is set if `hookorder helm` creates what hooks need, and EarlyDatabase if databases too.
	Early, EarlyDatabase bool
	// Cured names the rules whose faults it has been asked to repair as they come.
	Cured     []string
	Installer Installer
	Ignore    []Ignore
}

// An Installer is what installs the release. Each has a file, which holds what
// only it does and the wording of its cures.
type Installer interface {
	// timeline tells what it does with a chart.
	timeline(chart *timeline.Helm) timeline.Timeline
	// version returns how a rule is run for it.
	version(Rule) func(*pass)
	// whyLate tells why a need is not met in time.
	whyLate(p *pass, need timeline.Need) string
	// cureLate tells what to do about all the late needs of one pod in one phase.
	cureLate(p *pass, needs []timeline.Need) string
	// hang tells what a user sees when a pod cannot start.
	hang(timeline.Need) string
	// refusals reports what it will not accept of an object.
	refusals(p *pass, n *graph.Node)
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
	installer      Installer
	options        Options
	rule           Rule
	verdict        *Verdict
}

// Run applies every rule to the release, and to what each wrapper holds.
func Run(release *timeline.Helm, options Options) Verdict {
	verdict := Verdict{Unused: slices.Clone(options.Ignore)}
	judge := func(chart *timeline.Helm, wrapped bool) {
		installed := options.Installer.timeline(chart)
		for _, rule := range Rules() {
			if !wrapped || !rule.aboutHelm {
				options.Installer.version(rule)(&pass{chart, installed, options.Installer, options, rule, &verdict})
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

func (p *pass) report(f Finding) {
	if p.ignores(f.Object) || f.other != nil && p.ignores(f.other) {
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

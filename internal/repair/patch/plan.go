package patch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A plan is the templates to wrap, gathered from any number of renderings.
type plan struct {
	chart    Files // with no patch
	wrappers map[template]*wrapper
	// served has the hooks that get copies.
	served   map[string]bool
	unserved []string
	notes    []string
}

// A service is what it takes to serve one hook.
type service struct {
	hook *graph.Node
	at   place
	// from lists the files of its originals, and once those among them that must be rendered only once.
	from []string
	once []template
}

func (p *plan) name(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(p.unserved, message) {
		p.unserved = append(p.unserved, message)
	}
}

// lateNeeds returns what each hook lacks under Helm and, if asked, under Argo CD.
func lateNeeds(t *timeline.Helm, argoCD bool) map[*graph.Node][]timeline.Need {
	timelines := []timeline.Timeline{t}
	if argoCD {
		timelines = append(timelines, timeline.NewArgoCD(t))
	}
	late := map[*graph.Node][]timeline.Need{}
	for _, installer := range timelines {
		for _, phase := range installer.Phases() {
			for _, need := range installer.Needs(phase, nil) {
				if need.Late && !t.Ordinary(need.Pod) && !t.CatchesUp(need) {
					late[need.Pod] = append(late[need.Pod], need)
				}
			}
		}
	}
	return late
}

// add plans for one rendering. It returns the hooks that it cannot serve.
func (p *plan) add(t *timeline.Helm, argoCD bool) (refused []*graph.Node) {
	var services []service
	hangs := map[string]*graph.Node{} // a hook that an install hangs on, by its template
	late := lateNeeds(t, argoCD)
	for _, hook := range t.Nodes {
		if late[hook] == nil {
			continue
		}
		s, why := p.serve(t, hook, late[hook])
		if why == "" {
			services = append(services, s)
			continue
		}
		refused = append(refused, hook)
		p.name("%s is not served: %s", hook, why)
		if t.Hook(hook).RunsAt(hooks.PreInstall) {
			hangs[hook.Source] = hook
		}
	}
	for _, s := range services {
		if other := hangs[s.hook.Source]; other != nil {
			refused = append(refused, s.hook)
			p.name("%s is not served: it is in one template with %s", s.hook, other)
			continue
		}
		p.take(s)
		p.noteAccount(s.hook, late[s.hook])
		p.nameScripts(t, s.hook)
	}
	p.nameOtherFaults(t, argoCD)
	return refused
}

// serve works out what a hook needs, or tells why it cannot have that.
func (p *plan) serve(t *timeline.Helm, hook *graph.Node, late []timeline.Need) (s service, why string) {
	s.hook = hook
	if s.at, why = p.chart.locate(hook.Source); why != "" {
		return s, why
	}
	if why = cmp.Or(p.chart.unwrappable(s.at), whyNoSplit(t, hook)); why != "" {
		return s, why
	}
	// What comes with an account is listed for its first pod alone, and a renamed account needs the bindings that were in time too.
	needs := slices.Clone(late)
	for _, event := range faultyEvents(t, hook, late) {
		needs = append(needs, t.NeedsOf(hook, timeline.Phase(event))...)
	}
	for _, need := range needs {
		if need.Late || need.Node.Class() == graph.Bindings {
			if why = whyNoCopy(t, need); why != "" {
				return s, why
			}
		}
		for _, twin := range append(t.Twins(need.Node), need.Node) {
			if why = p.addOriginal(&s, twin, t.Ordinary(twin)); why != "" && need.Late {
				return s, why
			}
		}
	}
	return s, ""
}

// faultyEvents returns those of Helm's events at which a hook may get copies. For Argo CD, an upgrade's first hooks run as an install's do.
func faultyEvents(t *timeline.Helm, hook *graph.Node, late []timeline.Need) []hooks.Event {
	var events []hooks.Event
	if t.Hook(hook).RunsAt(hooks.PostDelete) {
		events = append(events, hooks.PostDelete)
	}
	lateAtStart := slices.ContainsFunc(late, func(need timeline.Need) bool {
		return need.Phase != timeline.Phase(hooks.PostDelete) && need.Phase != timeline.Phase(timeline.PostDelete)
	})
	if lateAtStart {
		events = append(events, hooks.PreInstall)
	}
	return events
}

// addOriginal notes the template of an object that a hook needs, and returns why that cannot be done, or "".
func (p *plan) addOriginal(s *service, n *graph.Node, ordinary bool) string {
	at, packed := p.chart.locate(n.Source)
	below, reachable := strings.CutPrefix(at.rendered, s.at.rendered)
	if !reachable || strings.Count(below, "charts/") > 1 {
		return fmt.Sprintf("it is in the chart %s, which cannot reach %s of %s. %s", s.at.name, n, n.Source, useStandIn)
	}
	s.from = append(s.from, below+at.file)
	// Where that cannot be done, the helper refuses to copy what comes out differently each time.
	mayBeGenerated := ordinary && (n.Is(graph.Secret) || n.Is(graph.ConfigMap))
	if mayBeGenerated && packed == "" && p.chart.unwrappable(at) == "" {
		s.once = append(s.once, at.template)
	}
	return ""
}

func (p *plan) take(s service) {
	p.served[s.hook.String()] = true
	w := p.wrapperOf(s.at.template)
	w.hasHooks = true
	w.from = append(w.from, s.from...)
	for _, at := range s.once {
		p.wrapperOf(at)
	}
}

func (p *plan) wrapperOf(at template) *wrapper {
	if p.wrappers[at] == nil {
		p.wrappers[at] = &wrapper{}
	}
	return p.wrappers[at]
}

// patched returns the chart with the plan's wrappers, and the helper beside them.
func (p *plan) patched() Files {
	patched := maps.Clone(p.chart)
	for at, w := range p.wrappers {
		if w.hasHooks {
			w.from, w.more = p.filesToRead(at, w.from)
		}
		patched[at.path()] = w.wrap(at.file, p.chart[at.path()])
		patched[at.folder+helperFile], _ = helper()
	}
	return patched
}

// filesToRead sorts the templates that a hook can read. Other values may turn on a binding, of which the
// hook shows no sign, so those files are always read. The rest are read only if it names an object that is not found.
func (p *plan) filesToRead(hook template, needed []string) (from, more []string) {
	sources := p.chart.reachable(hook.folder)
	for _, file := range slices.Sorted(maps.Keys(sources)) {
		own := !strings.HasPrefix(file, "charts/")
		switch {
		case file == hook.file:
		case slices.Contains(needed, file), own && regexp.MustCompile(holdsBinding).MatchString(sources[file]):
			from = append(from, file)
		case mayHoldNeeded(sources[file]):
			more = append(more, file)
		}
	}
	return from, more
}

package patch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A proof compares what a chart renders before and after a patch, for one set of values and one command.
// It knows nothing of how the helper works: only what a patch may change.
type proof struct {
	// again is a second rendering of the chart before. What differs between those two is generated, and need only be there.
	before, again, after *timeline.Helm
	upgrade              bool
}

// differs returns the first thing that the patch has changed and must not, or "".
func (p proof) differs() string {
	for _, phase := range p.before.Phases() {
		if why := p.differsIn(phase); why != "" {
			return why
		}
	}
	for _, n := range p.after.Nodes {
		if isCopy(n) && !p.isTrueCopy(n) {
			return n.String() + " is no true copy of its original"
		}
	}
	// Argo CD renders every sync as an install.
	if !p.upgrade && !maps.Equal(syncPhases(p.before), syncPhases(p.after)) {
		return "Argo CD would run a hook in other phases"
	}
	return ""
}

// differsIn compares the chart's own steps of one phase, in their order.
func (p proof) differsIn(phase timeline.Phase) string {
	before, again := p.before.Steps(phase), p.again.Steps(phase)
	after := slices.DeleteFunc(p.after.Steps(phase), isCopy)
	if len(again) != len(before) {
		return fmt.Sprintf("the chart's number of objects at %s differs from one rendering to the next", phase)
	}
	if len(after) != len(before) {
		return fmt.Sprintf("it has %d of the chart's objects at %s, and not %d", len(after), phase, len(before))
	}
	for i, n := range before {
		c := comparison{}
		if !p.before.Ordinary(n) { // at which events it runs is seen from the phases that it is in
			c.exempt = []string{annotation(hooks.EventAnnotation), annotation(timeline.ArgoHookAnnotation)}
		}
		if p.wasFaulty(n, phase) {
			c.exempt = append(c.exempt, annotation(timeline.StandsInAnnotation))
			c.originals = originalNames(p.after)
		}
		if field := c.objects(n, again[i], after[i]); field != "" {
			return fmt.Sprintf("the %s of %s has changed at %s", field, n, phase)
		}
	}
	return ""
}

// wasFaulty reports whether a hook lacked something at an event. In an install's rendering, only Argo CD runs pre-upgrade, and as early as pre-install.
func (p proof) wasFaulty(n *graph.Node, phase timeline.Phase) bool {
	if p.before.Ordinary(n) {
		return false
	}
	if !p.upgrade && phase == timeline.Phase(hooks.PreUpgrade) {
		phase = timeline.Phase(hooks.PreInstall)
	}
	return slices.ContainsFunc(p.before.NeedsOf(n, phase), func(need timeline.Need) bool { return need.Late })
}

// isTrueCopy reports whether a copy has the content that its original has in the same rendering, and binds nobody new.
func (p proof) isTrueCopy(n *graph.Node) bool {
	c := comparison{originals: originalNames(p.after), exempt: []string{"metadata", "secrets", "globalDefault", "subjects"}}
	key := n.Key
	key.Name = c.originals[n.Name]
	return !p.after.Ordinary(n) && slices.ContainsFunc(p.after.Find(key), func(original *graph.Node) bool {
		bindsAnother := slices.ContainsFunc(n.Get("subjects").Items(), func(subject manifest.Value) bool {
			name := subject.Get("name").Text()
			return !bindsByName(original, cmp.Or(c.originals[name], name))
		})
		return !bindsAnother && c.objects(original, original, n) == ""
	})
}

// stillLacks returns something that a hook of the patched chart lacks, but for the templates with a hook that was refused.
func (p proof) stillLacks(refused []*graph.Node, argoCD bool) string {
	late := lateNeeds(p.after, argoCD && !p.upgrade)
	for _, hook := range p.after.Nodes {
		excused := slices.ContainsFunc(refused, func(n *graph.Node) bool { return n.Source == hook.Source })
		if needs := late[hook]; len(needs) > 0 && !excused {
			return fmt.Sprintf("%s still lacks %s at %s", hook, needs[0].Node, needs[0].Phase)
		}
	}
	return ""
}

func isCopy(n *graph.Node) bool { return timeline.StandsInFor(n) != "" && len(n.Pods) == 0 }

// originalNames has the name that each copy, and each renamed run of a hook, stands in for.
func originalNames(t *timeline.Helm) map[string]string {
	names := map[string]string{}
	for _, n := range t.Nodes {
		if original := timeline.StandsInFor(n); original != "" {
			names[n.Name] = original
		}
	}
	return names
}

// syncPhases counts the chart's own objects in each of Argo CD's phases.
func syncPhases(t *timeline.Helm) map[timeline.SyncPhase]int {
	counts, synced := map[timeline.SyncPhase]int{}, timeline.NewArgoCD(t)
	for _, n := range slices.DeleteFunc(slices.Clone(t.Nodes), isCopy) {
		for _, phase := range synced.Task(n).Phases {
			counts[phase]++
		}
	}
	return counts
}

func annotation(key string) string { return manifest.AnnotationField(key).String() }

// A comparison finds the first field in which an object has changed.
type comparison struct {
	exempt []string // fields
	// originals has the names that may be replaced, by their replacements.
	originals map[string]string
}

// objects returns that field, or "".
func (c comparison) objects(before, again, after *graph.Node) string {
	for _, key := range keysOf(before.Get(), after.Get()) {
		if field := c.values(manifest.Path{key}, before.Body(key), again.Body(key), after.Body(key)); field != "" {
			return field
		}
	}
	return ""
}

func (c comparison) values(field manifest.Path, before, again, after manifest.Value) string {
	if slices.Contains(c.exempt, field.String()) || before.Equal(after) {
		return ""
	}
	steps := keysOf(before, after)
	for i := range max(len(before.Items()), len(after.Items())) {
		steps = append(steps, "["+strconv.Itoa(i)+"]")
	}
	for _, step := range steps {
		if changed := c.values(field.Join(step), before.Get(step), again.Get(step), after.Get(step)); changed != "" {
			return changed
		}
	}
	generated := !before.Equal(again)
	renamed := c.originals[after.Text()] != "" && c.originals[after.Text()] == before.Text()
	if len(steps) > 0 || generated || renamed {
		return ""
	}
	return field.String()
}

// keysOf returns each key of some mappings once.
func keysOf(mappings ...manifest.Value) []string {
	var keys []string
	for _, mapping := range mappings {
		for key := range mapping.Entries() {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

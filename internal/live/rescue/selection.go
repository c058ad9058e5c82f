package rescue

import (
	"context"
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// A selection is what the hooks of a run need and may not find.
type selection struct {
	objects []*graph.Node
	causes  map[*graph.Node]*graph.Node // who needs each
	// blocking has the objects for lack of which plain Helm would fail too.
	blocking map[*graph.Node]bool
	// secrets are those that a controller makes from one of the objects.
	secrets  []graph.Key
	warnings []string
}

func (s *selection) add(n, cause *graph.Node) {
	if s.causes[n] == nil && n.Name != "" && !timeline.LeftAlone(n) && !timeline.Preinstalled(n) {
		s.objects, s.causes[n] = append(s.objects, n), cause
	}
}

func (r *Run) choose(ctx context.Context) *selection {
	t := r.Release
	chosen := &selection{causes: map[*graph.Node]*graph.Node{}, blocking: map[*graph.Node]bool{}}
	for _, n := range t.Nodes { // Helm looks up every kind before it creates anything
		if ref, defined := n.Definition(); defined && t.Ordinary(n) && r.installs() {
			if crd := t.Definer(ref); t.Ordinary(crd) {
				chosen.add(crd, n)
				chosen.blocking[crd] = true
			}
		}
	}
	if r.addWebhookServers(ctx, chosen); r.Command.On("no-hooks") {
		return chosen
	}
	notSkipped := func(pod *graph.Node) bool { return !timeline.LeftAlone(pod) }
	for _, need := range t.Needs(timeline.Phase(r.Event), notSkipped) {
		if r.mayCreate(need) {
			chosen.add(need.Node, need.Pod)
		}
	}
	visited := map[*graph.Referent]bool{}
	for _, pod := range slices.DeleteFunc(t.HooksAt(r.Event), timeline.LeftAlone) {
		chosen.noteBlocking(pod.Refs, visited)
		chosen.awaitMadeSecrets(pod)
		if r.Asked(fix.EarlyDatabase) && !t.Outlives(pod) && r.installs() {
			for _, db := range t.Databases(pod) {
				r.addServer(ctx, chosen, db, pod)
			}
		} else if r.Event == hooks.PreInstall {
			for _, c := range t.LateDatabases(pod) {
				chosen.warnings = append(chosen.warnings, fmt.Sprintf(
					"%s connects to %s, which Helm creates only after it. To start that first, run `hookorder --fix early-database helm ...`", pod, c.Services[0]))
			}
		}
	}
	return chosen
}

func (r *Run) mayCreate(need timeline.Need) bool {
	t, n, helm4 := r.Release, need.Node, r.Helm.Major > 3
	if !t.Ordinary(n) {
		// On Helm 4 the post-renderer has repaired the order among the hooks of one event.
		repaired := helm4 && t.Hook(n).RunsAt(r.Event)
		return !repaired && !timeline.LeftAlone(need.Pod) && t.StandInEarly(need)
	}
	// A controller takes over an aggregated role's rules, and server-side apply could not then state them.
	contested := helm4 && !n.Get("aggregationRule").IsNull() && !n.Get("rules").IsNull()
	return t.CreatableEarly(need) && !contested
}

// noteBlocking follows the references without which a hook cannot be created or started.
func (s *selection) noteBlocking(refs []graph.Ref, visited map[*graph.Referent]bool) {
	for _, ref := range refs {
		if visited[ref.To] || !ref.Blocks() && ref.Relation != graph.Requires {
			continue
		}
		visited[ref.To] = true
		for _, n := range ref.To.Nodes {
			s.blocking[n] = true
		}
		s.noteBlocking(slices.Collect(ref.To.Onward()), visited)
	}
}

// awaitMadeSecrets notes the Secrets without which a pod cannot start, and that a chosen object makes.
func (s *selection) awaitMadeSecrets(pod *graph.Node) {
	for _, ref := range pod.Refs {
		made := slices.ContainsFunc(ref.To.Refs, func(maker graph.Ref) bool {
			if maker.Relation != graph.Makes || s.causes[maker.From] == nil {
				return false
			}
			_, bundled := maker.From.Definition() // then so is its controller, which may not run yet
			return !bundled
		})
		if made && !ref.Optional && !slices.Contains(s.secrets, ref.To.Key) {
			s.secrets = append(s.secrets, ref.To.Key)
		}
	}
}

// addServer chooses all that a Service needs to answer, if it can start before the hooks.
func (r *Run) addServer(ctx context.Context, s *selection, server timeline.Database, user *graph.Node) {
	t := r.Release
	if i := slices.IndexFunc(server.Objects, func(n *graph.Node) bool { return t.HasHookTwin(n, r.Event) && !hasOnlyCopies(t, n) }); i >= 0 {
		server.Obstacle = fmt.Sprintf("a hook has the name of %s", server.Objects[i])
	}
	if server.Obstacle == "" {
		server.Obstacle = r.lackOf(ctx, server.Objects)
	}
	if server.Obstacle != "" {
		if r.Event == hooks.PreInstall {
			s.warnings = append(s.warnings, fmt.Sprintf("%s cannot start before %s: %s", server.Services[0], user, server.Obstacle))
		}
		return
	}
	for _, n := range server.Objects {
		if !t.HasHookTwin(n, r.Event) {
			s.add(n, user)
			s.blocking[n] = true
		}
	}
}

// lackOf tells what one of some workloads cannot start without, and neither the chart
// nor the cluster has: a password or a certificate that a hook Job makes, say. Else it is "".
func (r *Run) lackOf(ctx context.Context, objects []*graph.Node) string {
	for _, n := range objects {
		for _, ref := range n.Refs {
			key := ref.To.Key
			named := key.Name != "" && key.Group == "" && key.Class() != graph.Foundations && !key.BuiltIn()
			if len(n.Pods) == 0 || !named || !ref.Blocks() || ref.To.Maker() != nil {
				continue
			}
			if lack := r.LackBehind(ctx, ref, kube.Kind{APIVersion: "v1", Kind: key.Kind}); lack != "" {
				return fmt.Sprintf("%s needs %s, which does not exist yet", n, lack)
			}
		}
	}
	return ""
}

// LackBehind names the object of a kind, or the key of it, that a reference would find neither in the chart nor in the cluster.
// It is "" if there is none, and in doubt.
func (r *Run) LackBehind(ctx context.Context, ref graph.Ref, kind kube.Kind) string {
	key := ref.To.Key
	var lacking []string
	if key.Class() == graph.Config {
		lacking = ref.DataKeys()
	}
	for _, n := range ref.To.Nodes {
		lacking = notIn(n.Data(), lacking)
	}
	if len(ref.To.Nodes) > 0 && len(lacking) == 0 {
		return ""
	}
	live, err := r.Cluster.Get(ctx, kind.Named(key.Namespace, key.Name))
	lacking = notIn(kube.Data(live), lacking)
	switch {
	case err == nil && live == nil && len(ref.To.Nodes) == 0:
		return key.String()
	case err == nil && len(lacking) > 0:
		return "the key " + lacking[0] + " of " + key.String()
	}
	return ""
}

func notIn(data map[string]string, keys []string) []string {
	return slices.DeleteFunc(keys, func(key string) bool {
		_, has := data[key]
		return has
	})
}

func hasOnlyCopies(t *timeline.Helm, n *graph.Node) bool {
	return !slices.ContainsFunc(t.Twins(n), func(m *graph.Node) bool { return !t.Ordinary(m) && !timeline.IsCopy(m) })
}

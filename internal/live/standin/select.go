package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/postrender"
)

// A selector decides what is created early. It does not look at the cluster.
type selector struct {
	graph     graph.Options
	noHooks   bool
	databases bool // --fix early-database
	helm4     bool // so the post-renderer has repaired the hooks' own order
}

// A selection is the objects to provide, and what to wait for then.
type selection struct {
	objects []*graph.Node
	causes  map[*graph.Node]*graph.Node // who needs each
	// database has the objects that a started database cannot do without.
	database map[*graph.Node]bool
	// secrets are those that a controller makes from one of the objects.
	secrets  []graph.Key
	warnings []string
}

func (s *selection) empty() bool { return len(s.objects)+len(s.warnings) == 0 }

func (s *selection) add(n, cause *graph.Node) {
	if s.causes[n] == nil && n.Name != "" && !timeline.LeftAlone(n) && !timeline.Preinstalled(n) {
		s.objects, s.causes[n] = append(s.objects, n), cause
	}
}

func (r *run) newSelector(options postrender.Options, helm4 bool) selector {
	return selector{
		graph: options.Graph(), noHooks: r.command.On("no-hooks"), helm4: helm4,
		databases: slices.Contains(options.Fixes, postrender.FixEarlyDatabase),
	}
}

func (s selector) survey(manifests string) (*timeline.Helm, error) {
	stream, err := manifest.Read(strings.NewReader(manifests))
	if err != nil {
		return nil, err
	}
	return timeline.NewHelm(stream.Objects, s.graph), nil
}

// choose selects what the hooks of an event need and may not find.
func (s selector) choose(t *timeline.Helm, event hooks.Event) *selection {
	chosen := &selection{causes: map[*graph.Node]*graph.Node{}, database: map[*graph.Node]bool{}}
	for _, n := range t.Nodes { // Helm looks up every kind before it creates anything
		if ref, defined := n.Definition(); defined && t.Ordinary(n) && event != hooks.PreDelete {
			if crd := t.Definer(ref); t.Ordinary(crd) {
				chosen.add(crd, n)
			}
		}
	}
	if s.noHooks {
		return chosen
	}
	notSkipped := func(pod *graph.Node) bool { return !timeline.LeftAlone(pod) }
	for _, need := range t.Needs(timeline.Phase(event), notSkipped) {
		if s.mayCreate(t, need) {
			chosen.add(need.Node, need.Pod)
		}
	}
	for _, pod := range slices.DeleteFunc(t.HooksAt(event), timeline.LeftAlone) {
		chosen.awaitMadeSecrets(pod)
		if s.databases && !t.Outlives(pod) && event != hooks.PreDelete {
			chosen.addDatabases(t, pod, event)
		} else if event == hooks.PreInstall {
			for _, c := range t.LateDatabases(pod) {
				chosen.warnings = append(chosen.warnings, fmt.Sprintf(
					"%s connects to %s, which Helm creates only after it. To start that first, run `hookorder --fix early-database helm ...`", pod, c.Services[0]))
			}
		}
	}
	return chosen
}

func (s selector) mayCreate(t *timeline.Helm, need timeline.Need) bool {
	n := need.Node
	if !t.Ordinary(n) {
		return !s.helm4 && t.StandInEarly(need)
	}
	// A controller takes over an aggregated role's rules, and server-side apply could not then state them.
	contested := s.helm4 && !n.Get("aggregationRule").IsNull() && !n.Get("rules").IsNull()
	return t.CreatableEarly(need) && !contested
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

func (s *selection) addDatabases(t *timeline.Helm, pod *graph.Node, event hooks.Event) {
	for _, db := range t.Databases(pod) {
		if i := slices.IndexFunc(db.Objects, func(n *graph.Node) bool { return t.HasHookTwin(n, event) && !hasOnlyCopies(t, n) }); i >= 0 {
			db.Obstacle = fmt.Sprintf("a hook has the name of %s", db.Objects[i])
		}
		if db.Obstacle != "" {
			if event == hooks.PreInstall {
				s.warnings = append(s.warnings, fmt.Sprintf("%s cannot start before %s: %s", db.Services[0], pod, db.Obstacle))
			}
			continue
		}
		for _, n := range db.Objects {
			if !t.HasHookTwin(n, event) {
				s.add(n, pod)
				s.database[n] = true
			}
		}
	}
}

func hasOnlyCopies(t *timeline.Helm, n *graph.Node) bool {
	return !slices.ContainsFunc(t.Twins(n), func(m *graph.Node) bool { return !t.Ordinary(m) && !timeline.IsCopy(m) })
}

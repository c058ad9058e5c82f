package fix

import (
	"math"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// FreshConfig gives hook pods this revision's Secrets and ConfigMaps, as copies
// under other names. The live objects are never touched.
var FreshConfig = &Fix{
	Name:      "fresh-config",
	Help:      "give pre-upgrade hooks the new Secrets and ConfigMaps",
	WorksWith: Installers{installer.RunsUpgradeHooks, "Helm 4, or `hookorder chart`"},
	Edit: func(s Setting, t *timeline.Helm, script *edit.Script) error {
		s.copyConfig(t, script, func(*graph.Node) bool { return true })
		return nil
	},
}

// copyConfig does that for the chosen pods.
func (s Setting) copyConfig(t *timeline.Helm, script *edit.Script, chosen func(pod *graph.Node) bool) {
	var nodes []*graph.Node
	users := map[*graph.Node][]graph.Ref{}
	limit := math.MaxInt
	for _, pod := range t.Nodes {
		for _, ref := range t.StaleRefs(pod) {
			if n := t.Renamable(ref); n != nil && chosen(pod) {
				if users[n] == nil {
					nodes = append(nodes, n)
				}
				users[n], limit = append(users[n], ref), min(limit, t.Hook(pod).Weight)
			}
		}
	}
	names, weights := newNamer(t), s.Scale.Weigh(nodes).Below(limit)
	for _, n := range nodes {
		name := manifest.Text(names.name(n.Key.Type, n.Name, "-hook"+s.Owner.Mark(n)))
		hook := hooks.Hook{Weight: weights[n]}
		for _, ref := range users[n] {
			hook.Events = timeline.Union(hook.Events, t.Hook(ref.From).Events)
			script.Do(edit.Change{Action: edit.Rewrite, Object: ref.From.Object, Cause: ref, Detail: "uses " + n.Kind + "/" + name.Text()},
				edit.Set{Object: ref.From.Object, Field: ref.Field, Value: name})
		}
		c := copies.Copy{Of: n, Fate: copies.Renamed, Hook: hook, Owner: s.Owner, Cause: users[n][0], Hidden: s.Told.HideSecret}.Make(script)
		script.Quietly(edit.Set{Object: c, Field: nameField, Value: name}, edit.Add{Object: c})
	}
}

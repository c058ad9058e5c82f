package fix

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// Finalizers lets the roles that update a resource update its finalizers.
var Finalizers = &Fix{
	Name:       "finalizers",
	Argument:   &Argument{Form: "RESOURCE.GROUP", Example: "viewers.kubeflow.org", Valid: isResource},
	Help:       "let the roles that update a resource update its finalizers",
	Edit:       grantFinalizers,
	InWrappers: true,
}

func isResource(argument string) bool {
	plural, group, _ := strings.Cut(argument, ".")
	return plural != "" && group != "" && !strings.ContainsAny(argument, "*/ ")
}

// grantFinalizers adds the right. If workloads hold some of the roles, only those gain
// it: the others are meant for people.
func grantFinalizers(s Setting, t *timeline.Helm, script *edit.Script) error {
	resource, group, _ := strings.Cut(s.Argument, ".")
	update := graph.Right{Verb: "update", Group: group, Resource: resource}
	finalize := graph.Right{Verb: "update", Group: group, Resource: resource + "/finalizers"}

	roles := rolesWith(t.Graph, update)
	if len(roles) == 0 && !s.Wrapped && !wrapsRoleWith(t.Graph, update) {
		script.Warn("--fix finalizers=%s: no role here may update that resource", s.Argument)
	}
	held := t.HeldBy(func(*graph.Node) bool { return true })
	if slices.ContainsFunc(roles, func(n *graph.Node) bool { return held[n] }) {
		roles = slices.DeleteFunc(roles, func(n *graph.Node) bool { return !held[n] })
	}
	for _, role := range roles {
		wanted := coverageOf(role, update)
		if timeline.LeftAlone(role) || coverageOf(role, finalize).covers(wanted) {
			continue
		}
		rule := manifest.Map().
			With("apiGroups", texts(group)).
			With("resources", texts(finalize.Resource)).
			With("verbs", texts("update"))
		if !wanted.everyName {
			rule = rule.With("resourceNames", texts(wanted.names...))
		}
		script.Do(edit.Change{
			Action: edit.Fix, Object: role.Object, Cause: graph.Ref{From: role, Field: wanted.rule},
			Detail: "may update " + resource + "/finalizers",
		}, edit.Append{Object: role.Object, Field: manifest.Path{"rules"}, Items: []manifest.Value{rule}})
	}
	return nil
}

func rolesWith(g *graph.Graph, right graph.Right) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *graph.Node) bool {
		return n.Class() != graph.Roles || !coverageOf(n, right).grants()
	})
}

func wrapsRoleWith(g *graph.Graph, right graph.Right) bool {
	return slices.ContainsFunc(graph.Wrapped(g.Documents), func(wrapper *manifest.Object) bool {
		return !timeline.Skipped(wrapper) && len(rolesWith(graph.New(wrapper.Items, g.Elsewhere()), right)) > 0
	})
}

// A coverage is the objects on which a role grants a right.
type coverage struct {
	everyName bool
	names     []string
	rule      manifest.Path // one that grants it
}

func (e coverage) grants() bool { return e.rule != nil }

func (e coverage) covers(other coverage) bool {
	return e.everyName || !other.everyName && !slices.ContainsFunc(other.names, func(name string) bool { return !slices.Contains(e.names, name) })
}

func coverageOf(role *graph.Node, right graph.Right) coverage {
	var e coverage
	for path, rule := range role.Rules() {
		if right.GrantedBy(rule) {
			names := rule.Get("resourceNames").Texts()
			e = coverage{e.everyName || len(names) == 0, append(e.names, names...), path}
		}
	}
	return e
}

func texts(values ...string) manifest.Value {
	items := make([]manifest.Value, len(values))
	for i, v := range values {
		items[i] = manifest.Text(v)
	}
	return manifest.List(items...)
}

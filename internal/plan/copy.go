package plan

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// A fate is what becomes of a copy, and the value of its CopyAnnotation.
type fate string

const (
	uncopied  fate = ""
	lasting   fate = "lasting"   // Helm's server-side apply takes it over
	temporary fate = "temporary" // Helm deletes it when the event's hooks end
	renamed   fate = "renamed"   // temporary, under a name of its own
)

// baseNameAnnotation is the name under which helm-diff compares an object. Of
// two objects with one name it would drop the second.
const baseNameAnnotation = "helm-diff/base-name"

// Copyable reports whether a hook may stand in for the object at the event.
func (t *Timeline) Copyable(n *graph.Node, event hooks.Event) bool {
	return t.Managed(n) && n.Key.Stateless() && n.Name != "" && !leftAlone(n) &&
		!t.InOwnNamespace(n) && !t.HasHookNamesake(n, event)
}

// IsCopy reports whether hookorder made the object as a copy of another.
func IsCopy(n *graph.Node) bool {
	_, ok := n.Annotation(CopyAnnotation)
	return ok
}

// copyOf makes a hook with the content of n. The fate sets its delete policy.
func (p *planner) copyOf(n *graph.Node, f fate, hook hooks.Hook, cause graph.Ref) *manifest.Object {
	hook.Policies = transient
	if f == lasting {
		// Any stated policy switches off Helm's default, which deletes first.
		hook.Policies = []hooks.Policy{hooks.Failed}
	}
	c := n.Copy()
	writeHook(c, hook)
	c.Annotate(CopyAnnotation, string(f))
	c.Annotate(baseNameAnnotation, n.Name+"."+string(f)+"."+string(hook.Events[0]))
	if n.List != nil {
		inheritFilename(c, n.List)
	}
	p.stamp(c)
	p.record("copy", n.Object, cause, string(f)+" copy: "+describe(hook))
	return c
}

func inheritFilename(o, from *manifest.Object) {
	if file, ok := from.Annotation(manifest.FilenameAnnotation); ok {
		o.Annotate(manifest.FilenameAnnotation, file)
	}
}

func (p *planner) ownerKnown() bool { return p.options.Release != "" && p.options.Namespace != "" }

// stamp marks a hook as the release's own. Helm will then adopt or uninstall
// what a failed install leaves behind, instead of refusing to touch it.
func (p *planner) stamp(o *manifest.Object) {
	if p.ownerKnown() {
		o.Annotate("meta.helm.sh/release-name", p.options.Release)
		o.Annotate("meta.helm.sh/release-namespace", p.options.Namespace)
		o.Label("app.kubernetes.io/managed-by", "Helm")
	}
}

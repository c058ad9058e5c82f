// Package copies makes the hooks that stand in for ordinary objects.
package copies

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// A Fate is what becomes of a copy, and the value of its [timeline.CopyAnnotation].
type Fate string

// The fates.
const (
	None      Fate = ""
	Lasting   Fate = "lasting"   // Helm's server-side apply takes it over
	Temporary Fate = "temporary" // Helm deletes it when the event's hooks end
	Renamed   Fate = "renamed"   // temporary, under a name of its own
)

// Transient is the policy of a hook that exists only while its event's hooks run.
var Transient = []hooks.Policy{hooks.BeforeCreation, hooks.Succeeded}

// never is no policy that Helm knows. Stating any switches off Helm's default,
// which deletes first, and hook-failed would delete an object that Helm cannot watch.
const never hooks.Policy = "never"

// Policies returns the delete policies that bring the fate about.
func (f Fate) Policies() []hooks.Policy {
	switch f {
	case Lasting:
		return []hooks.Policy{never}
	case Temporary: // whatever has its name already is not ours to delete
		return []hooks.Policy{hooks.Succeeded}
	default:
		return Transient
	}
}

// OnlyIfAbsent is a resourceVersion that makes server-side apply refuse an object that
// exists, as a plain create does. No live object has it, and a new one ignores it.
const OnlyIfAbsent = "1"

func onlyIfAbsent(o *manifest.Object) edit.Op {
	return edit.Set{Object: o, Field: manifest.Path{"metadata", "resourceVersion"}, Value: manifest.Text(OnlyIfAbsent)}
}

// baseNameAnnotation is the name under which helm-diff compares an object. Of
// two objects with one name it would drop the second.
const baseNameAnnotation = "helm-diff/base-name"

// Helm's ownership metadata.
const (
	ReleaseAnnotation   = "meta.helm.sh/release-name"
	NamespaceAnnotation = "meta.helm.sh/release-namespace"
	ManagerLabel        = "app.kubernetes.io/managed-by"
	Manager             = "Helm"
)

// An Owner is a release. Either part is "" if unknown.
type Owner struct{ Release, Namespace string }

// Known reports whether both parts are.
func (o Owner) Known() bool { return o.Release != "" && o.Namespace != "" }

// Mark returns a suffix for a name that hookorder makes up. Hooks bypass Helm's
// ownership check, so such a name must be one that nobody else would choose.
func (o Owner) Mark(of *graph.Node) string {
	const size = 4
	sum := sha256.Sum256([]byte(o.Namespace + "/" + o.Release + "/" + of.String()))
	return "-" + hex.EncodeToString(sum[:size])
}

// Stamp marks a hook as the release's own. Helm will then adopt or uninstall
// what a failed install leaves behind, instead of refusing to touch it.
func (o Owner) Stamp(hook *manifest.Object) []edit.Op {
	if !o.Known() {
		return nil
	}
	ops := []edit.Op{
		edit.Annotate{Object: hook, Key: ReleaseAnnotation, Value: o.Release},
		edit.Annotate{Object: hook, Key: NamespaceAnnotation, Value: o.Namespace},
	}
	if field := (manifest.Path{"metadata", "labels", ManagerLabel}); hook.Get(field...).Text() != Manager {
		ops = append(ops, edit.Set{Object: hook, Field: field, Value: manifest.Text(Manager)})
	}
	return ops
}

// A Copy is a hook with the content of an ordinary object.
type Copy struct {
	Of    *graph.Node
	Fate  Fate
	Hook  hooks.Hook // its events and weight; the fate sets its delete policy
	Owner Owner
	Cause graph.Ref
	// Hidden leaves out a Secret's data. Helm's --hide-secret does not hide hooks.
	Hidden bool
}

// Make adds the edit that prepares the copy, and returns the new object for the
// caller to place.
func (c Copy) Make(script *edit.Script) *manifest.Object {
	c.Hook.Policies = c.Fate.Policies()
	o := c.Of.Copy()
	ops := append(edit.AsHook(o, c.Hook),
		edit.Annotate{Object: o, Key: timeline.CopyAnnotation, Value: string(c.Fate)},
		edit.Annotate{Object: o, Key: baseNameAnnotation, Value: c.Of.Name + "." + string(c.Fate) + "." + string(c.Hook.Events[0])},
	)
	if c.Of.List != nil {
		ops = append(ops, InheritFilename(o, c.Of.List)...)
	}
	if c.Fate == Temporary {
		ops = append(ops, onlyIfAbsent(o))
	}
	if c.Hidden && c.Of.Is(graph.Secret) {
		ops = append(ops, edit.Delete{Object: o, Field: manifest.Path{"data"}}, edit.Delete{Object: o, Field: manifest.Path{"stringData"}})
	}
	change := edit.Change{Action: edit.Copy, Object: c.Of.Object, Cause: c.Cause, Detail: string(c.Fate) + " copy: " + edit.Describe(c.Hook)}
	script.Do(change, append(ops, c.Owner.Stamp(o)...)...)
	return o
}

// InheritFilename has Helm 4 file a new object under the template of another.
func InheritFilename(o, from *manifest.Object) []edit.Op {
	if file, ok := from.Annotation(manifest.FilenameAnnotation); ok {
		return []edit.Op{edit.Annotate{Object: o, Key: manifest.FilenameAnnotation, Value: file}}
	}
	return nil
}

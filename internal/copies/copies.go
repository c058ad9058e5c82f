// Package copies makes the hooks that stand in for ordinary objects.
package copies

import (
	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/edit"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
	"github.com/hookorder/hookorder/internal/timeline"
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

// Policies returns the delete policies that bring the fate about.
func (f Fate) Policies() []hooks.Policy {
	if f == Lasting {
		// Any stated policy switches off Helm's default, which deletes first.
		return []hooks.Policy{hooks.Failed}
	}
	return Transient
}

// baseNameAnnotation is the name under which helm-diff compares an object. Of
// two objects with one name it would drop the second.
const baseNameAnnotation = "helm-diff/base-name"

// An Owner is a release. Either part is "" if unknown.
type Owner struct{ Release, Namespace string }

// Known reports whether both parts are.
func (o Owner) Known() bool { return o.Release != "" && o.Namespace != "" }

// Stamp marks a hook as the release's own. Helm will then adopt or uninstall
// what a failed install leaves behind, instead of refusing to touch it.
func (o Owner) Stamp(hook *manifest.Object) []edit.Op {
	if !o.Known() {
		return nil
	}
	ops := []edit.Op{
		edit.Annotate{Object: hook, Key: "meta.helm.sh/release-name", Value: o.Release},
		edit.Annotate{Object: hook, Key: "meta.helm.sh/release-namespace", Value: o.Namespace},
	}
	if field := (manifest.Path{"metadata", "labels", "app.kubernetes.io/managed-by"}); hook.Get(field...).Text() != "Helm" {
		ops = append(ops, edit.Set{Object: hook, Field: field, Value: manifest.Text("Helm")})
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

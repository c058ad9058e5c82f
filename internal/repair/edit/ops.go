package edit

import (
	"strconv"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// An Op is one of the operations of this file.
type Op interface{ applyTo(*Release) }

// Annotate sets an annotation that no reference depends on.
type Annotate struct {
	Object     *manifest.Object
	Key, Value string
}

// Set puts a value in a field.
type Set struct {
	Object *manifest.Object
	Field  manifest.Path
	Value  manifest.Value
}

// Delete removes a field, if it is there.
type Delete struct {
	Object *manifest.Object
	Field  manifest.Path
}

// Append adds items to a list.
type Append struct {
	Object *manifest.Object
	Field  manifest.Path
	Items  []manifest.Value
}

// Add puts a new object at the end of the release.
type Add struct{ Object *manifest.Object }

// Arrange says which objects the release has, and in which order. With a
// wrapper, it says so of the wrapper's items.
type Arrange struct {
	Wrapper *manifest.Object
	Objects []*manifest.Object
}

func (op Annotate) applyTo(r *Release) {
	op.Object.Annotate(op.Key, op.Value)
	r.timeline = nil
}

func (op Set) applyTo(r *Release) {
	op.Object.Set(op.Field, op.Value)
	r.forget()
}

func (op Delete) applyTo(r *Release) {
	op.Object.Delete(op.Field...)
	r.forget()
}

func (op Append) applyTo(r *Release) {
	op.Object.Append(op.Field, op.Items...)
	r.forget()
}

func (op Add) applyTo(r *Release) {
	*r.objects = append(*r.objects, op.Object)
	r.forget()
}

func (op Arrange) applyTo(r *Release) {
	if op.Wrapper != nil {
		op.Wrapper.Items = op.Objects
	} else {
		*r.objects = op.Objects
	}
	r.forget()
}

// AsHook returns the operations that write a hook's annotations.
func AsHook(o *manifest.Object, hook hooks.Hook) []Op {
	ops := []Op{
		Annotate{o, hooks.EventAnnotation, hooks.Join(hook.Events...)},
		Annotate{o, hooks.WeightAnnotation, strconv.Itoa(hook.Weight)},
	}
	if len(hook.Policies) > 0 {
		ops = append(ops, Annotate{o, hooks.PolicyAnnotation, hooks.Join(hook.Policies...)})
	}
	return ops
}

// AsOrdinary returns the operations that remove a hook's annotations.
func AsOrdinary(o *manifest.Object) []Op {
	var ops []Op
	for _, key := range []string{hooks.EventAnnotation, hooks.WeightAnnotation, hooks.PolicyAnnotation, hooks.LogAnnotation} {
		ops = append(ops, Delete{o, manifest.AnnotationField(key)})
	}
	return ops
}

// Describe is the detail of a change that makes a hook.
func Describe(hook hooks.Hook) string {
	return hooks.Join(hook.Events...) + " hook, weight " + strconv.Itoa(hook.Weight)
}

package journal

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// MarkAnnotation holds a [Mark] as JSON.
const MarkAnnotation = "hookorder/early"

// A Mark is on an object from an early write until Helm has passed the hooks. A
// killed run or plain Helm 3 can leave it longer, so it proves nothing without the records.
type Mark struct {
	// Revision is the first that the writes were for.
	Revision int    `json:"revision"`
	Run      string `json:"run,omitempty"`
	// Created is set if hookorder created the object. Keys are those that it added later.
	Created bool     `json:"created,omitempty"`
	Keys    []string `json:"keys,omitempty"`
}

// MarkOf returns an object's mark, which is zero if it has none that can be read.
func MarkOf(live *kube.Object) Mark {
	var mark Mark
	if json.Unmarshal([]byte(live.GetAnnotations()[MarkAnnotation]), &mark) != nil {
		return Mark{}
	}
	return mark
}

var markField = []string{"metadata", "annotations", MarkAnnotation}

// putOn sets the mark in an object or a patch. The zero mark is a null, which in a patch removes it.
func (m Mark) putOn(o *kube.Object) {
	_ = unstructured.SetNestedField(o.Object, nil, markField...)
	if m.Revision > 0 {
		text, _ := json.Marshal(m)
		_ = unstructured.SetNestedField(o.Object, string(text), markField...)
	}
}

// Unmark returns the action that removes the mark from an object. It says nothing, even if that has gone.
func Unmark(live *kube.Object) Action {
	patch := patchFor(live)
	Mark{}.putOn(patch.Fields)
	return Action{Op: patch}
}

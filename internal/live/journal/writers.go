package journal

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// This file reads from an object's managed fields who has written it. What
// hookorder created stops being its own once somebody else has put anything in it.

// byOthers reports whether a write was by neither Helm, hookorder nor the control plane. Helm writes under its program's name.
func byOthers(entry metav1.ManagedFieldsEntry) bool {
	known := strings.HasPrefix(entry.Manager, kube.FieldManager) || strings.HasPrefix(entry.Manager, "kube-")
	return !known && entry.Subresource != "status"
}

// OtherWriter returns the name of somebody else who has written an object, such as kubectl-edit, or "".
func OtherWriter(live *kube.Object) string {
	for _, entry := range live.GetManagedFields() {
		if byOthers(entry) {
			return entry.Manager
		}
	}
	return ""
}

// KeyHasOtherWriter reports whether somebody else has written a key. What cannot be read counts as theirs.
func KeyHasOtherWriter(live *kube.Object, key Key) bool {
	paths := []fieldpath.Path{fieldpath.MakePathOrDie(key.Field, key.Name), fieldpath.MakePathOrDie("stringData", key.Name)}
	if key.Field == external {
		paths = []fieldpath.Path{fieldpath.MakePathOrDie("spec", "data")}
	}
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		if !byOthers(entry) {
			return false
		}
		var written fieldpath.Set
		return entry.FieldsV1 == nil || written.FromJSON(entry.FieldsV1.GetRawReader()) != nil || slices.ContainsFunc(paths, written.Has)
	})
}

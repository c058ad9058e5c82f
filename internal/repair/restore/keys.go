package restore

import "github.com/hookorder/hookorder/internal/release/manifest"

// EmptyKeys writes each null value of a Secret or ConfigMap as an empty string. Creating
// the object makes it that, but adopting it, as Helm 3 does with a patch, deletes the key.
// It asks whether that applies only if there is such a value, and reports whether it has written any.
func EmptyKeys(o *manifest.Object, applies func() bool) (edited bool) {
	for _, field := range []string{"data", "stringData", "binaryData"} {
		body := o.Body(field)
		for key, value := range o.Body(field).Entries() {
			if value.IsNull() && applies() {
				body, edited = body.With(key, manifest.Text("")), true
				o.Set(manifest.Path{field}, body)
			}
		}
	}
	return edited
}

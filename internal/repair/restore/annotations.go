package restore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// To mark an object with its template, Helm 4 writes new annotations over any that are a YAML alias.
// A claim then loses its resource policy, and a hook becomes ordinary.

var annotationsField = manifest.Path{"metadata", "annotations"}

// Vet is for a post-renderer that has no plain rendering. It refuses an object
// that shows the trace of such a loss: the anchor is still there.
func Vet(given *manifest.Stream) error {
	for _, o := range given.Objects {
		if !hasOnlyFilename(o) {
			continue
		}
		for anchored := range o.Anchored() {
			for _, key := range []string{hooks.EventAnnotation, timeline.ResourcePolicyAnnotation} {
				if anchored.Get(key).Exists() {
					return fmt.Errorf("%s in %s seems to have lost its annotation %s: for any post-renderer, "+
						"Helm 4 drops annotations that are a YAML alias.\n"+
						"Install with `hookorder helm`, which puts them back, or write `annotations: {<<: *NAME}` in the chart",
						o, o.Source, key)
				}
			}
		}
	}
	return nil
}

func hasOnlyFilename(o *manifest.Object) bool {
	annotations := o.Get(annotationsField...).TextMap()
	_, marked := annotations[manifest.FilenameAnnotation]
	return marked && len(annotations) == 1
}

// putBackAliases gives each object the annotations that its alias led to. The plain
// rendering tells where the anchor is, and the values come from the real one.
func (p *Plain) putBackAliases(given *manifest.Stream) {
	objects := p.documents()
	named := map[string]bool{}
	for _, plain := range objects {
		named[plain.String()] = true
	}
	for _, plain := range objects {
		if len(plain.Get(annotationsField...).TextMap()) == 0 {
			continue
		}
		origin := plain.Origin(annotationsField...)
		if slices.Equal(origin, annotationsField) {
			continue
		}
		i := slices.IndexFunc(given.Objects, func(o *manifest.Object) bool {
			sameName := o.String() == plain.String() || !named[o.String()] // a random name is in no other rendering
			return o.Source == plain.Source && o.Kind == plain.Kind && o.Namespace == plain.Namespace && sameName &&
				hasOnlyFilename(o) && o.Get(origin...).Exists()
		})
		if i < 0 {
			continue
		}
		o := given.Objects[i]
		for key, value := range o.Get(origin...).Entries() {
			o.Set(manifest.AnnotationField(key), value)
		}
	}
}

// bookkeepingAnnotation returns an annotation that Helm 4's YAML library takes for its own, and drops or doubles.
func bookkeepingAnnotation(o *manifest.Object) string {
	for key := range o.Get(annotationsField...).Entries() {
		legacy := slices.Contains([]string{"config.kubernetes.io/index", "config.kubernetes.io/path", "config.k8s.io/id"}, key)
		if legacy || strings.HasPrefix(key, "internal.config.kubernetes.io/") {
			return key
		}
	}
	return ""
}

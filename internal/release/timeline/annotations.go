package timeline

import (
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// The annotations of hookorder that every installer's timeline may meet.
const (
	SkipAnnotation = "hookorder/skip"
	CopyAnnotation = "hookorder/copy"
)

// ResourcePolicyAnnotation makes Helm keep an object that it would delete.
const ResourcePolicyAnnotation = "helm.sh/resource-policy"

// Skipped reports whether the user has exempted the object from every edit.
func Skipped(o *manifest.Object) bool { return o.Flagged(SkipAnnotation) }

// LeftAlone reports whether the user has exempted the object, or its List.
func LeftAlone(n *graph.Node) bool { return Skipped(n.Object) || n.List != nil && Skipped(n.List) }

// IsCopy reports whether hookorder made the object as a copy of another.
func IsCopy(n *graph.Node) bool {
	_, ok := n.Annotation(CopyAnnotation)
	return ok
}

// Kept reports whether Helm leaves the object behind at uninstall. It does so
// for any resource policy, not only for "keep".
func Kept(n *graph.Node) bool {
	_, kept := n.Annotation(ResourcePolicyAnnotation)
	if n.List != nil && !kept {
		_, kept = n.List.Annotation(ResourcePolicyAnnotation)
	}
	return kept
}

// Preinstalled reports whether the object comes from a chart's crds/ folder,
// which Helm installs before all else and never deletes.
func Preinstalled(n *graph.Node) bool { return manifest.InCRDs(n.Source) }
